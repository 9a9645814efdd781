(* Every statement that the book calls proved by machine, first in words and then in Coq.

   Read Definitions.v first. Each statement is complete as written: its variables are listed
   after its name, and each line that ends in -> is a hypothesis. The work is in lemmas/,
   which you need not read. Those files are loaded but not imported, so that every name in a
   statement has the meaning that Definitions.v or Coq's own library gives it.

   A name that ends in _refuted marks a refutation. There, printed is our reading of the
   paper's statement, and the last lines say for which values it fails.

   The book quotes this file. A comment holds a title, the statement in words, and its scope. *)

From Coq Require Import Sorted Permutation.
From Companion Require Import Definitions.
From Companion Require Losses Impossibility TrimmedMean Threshold Clipping Triangle Instances
  Equilibria Stability EqualStability Extensions Poisoning Powers.


(** Theorem 1

    Let d > 1. A rule's operator is monotone for every family of convex losses if and only
    if the rule is positively affine.

    Scope: The losses are differentiable on the whole space, so the "if" part does not cover
    subgradients at a kink. The rule is any function at all. *)
Theorem theorem_1 n d (F : rule n d) :
  (1 < d)%nat ->
  ((forall l : losses n d,
      (forall i, convex (l i)) -> monotone (operator F l))
   <-> positively_affine F).
Proof. apply Impossibility.monotone_iff_affine. Qed.


(** Theorem 1, last sentence

    A positively affine rule that is permutation-invariant and idempotent is the mean.

    Scope: As in the paper, and also for d = 1. *)
Theorem theorem_1_mean n d (F : rule n d) :
  (0 < d)%nat ->
  positively_affine F ->
  permutation_invariant F ->
  idempotent F ->
  F = mean.
Proof. apply Impossibility.affine_symmetric_mean. Qed.


(** Theorem 3

    Let d > 1 and L > 0. A rule's operator is co-coercive, with some constant K > 0, for every
    family of convex L-smooth losses if and only if the rule is positively affine.

    Scope: The losses are defined on the whole space. K may depend on the losses, as
    inequality (3) allows. *)
Theorem theorem_3 n d (F : rule n d) L :
  (1 < d)%nat ->
  0 < L ->
  ((forall l : losses n d,
      (forall i, convex (l i) /\ smooth L (l i)) ->
      exists K, 0 < K /\ cocoercive K (operator F l))
   <-> positively_affine F).
Proof. apply Impossibility.cocoercive_iff_affine. Qed.


(** Theorem 4 fails for differentiable losses

    Printed: if a rule is zero at some inputs, and is not positively affine there, then some
    convex losses have an equilibrium that repels an open cone. For every n and d > 1, this
    fails for the rule that clamps each coordinate of the mean to [−1, 1].

    Scope: We make two things explicit. The losses are differentiable, as in Section 1 and
    Definition 13, and the cone is not empty, as the proof says. The losses need not be smooth,
    and the equilibrium may be anywhere. The theorem is true if the losses may have kinks. It
    is also true, by its printed proof, if they may depend on the start. *)
Theorem theorem_4_refuted :
  let printed n d (F : rule n d) :=
    (1 < d)%nat ->
    (exists g, F g = zero /\ not_positively_affine_at F g) ->
    exists (l : losses n d) (e : vec d),
      (forall i, convex (l i)) /\
      operator F l e = zero /\
      repels_cone 0 (operator F l) e in
  forall n d, (0 < n)%nat -> (1 < d)%nat ->
    ~ printed n d (fun g k => Rmax (-1) (Rmin 1 (mean g k))).
Proof.
  intros printed n d inputs plane claim.
  destruct (claim plane (Equilibria.clamp_deflects inputs plane)) as (l & e & class & rest & cone).
  exact (Equilibria.clamp_never_repels inputs l e class rest cone).
Qed.


(** Theorem 4, as we repair it: with kinks

    Let a rule be zero at some inputs, and not positively affine there. Then for some convex
    functions, and a choice of their subgradients, 0 is an equilibrium that repels an open cone.

    Scope: This is the printed statement, if "convex functions" may have kinks. *)
Theorem theorem_4_with_kinks n d (F : rule n d) g :
  F g = zero ->
  not_positively_affine_at F g ->
  exists (f : index n -> vec d -> R) (s : index n -> vec d -> vec d),
    (forall i, is_subgradient (f i) (s i)) /\
    let G x := F (fun i => s i x) in
    G zero = zero /\ repels_cone 0 G zero.
Proof. apply Equilibria.cone_with_kinks. Qed.


(** Theorem 4, as we repair it: without the tip

    Let a rule be zero at some inputs, and not positively affine there, and let L > 0. Then
    for some convex L-smooth losses, 0 is an equilibrium that repels every start in an open
    cone beyond some distance.

    Scope: The whole cone is repelled if the rule turns a move by an angle that persists as the
    move shrinks, as the five example rules do. That is not proved by machine. *)
Theorem theorem_4_without_tip n d (F : rule n d) g L :
  0 < L ->
  F g = zero ->
  not_positively_affine_at F g ->
  exists (l : losses n d) tip,
    (forall i, convex (l i) /\ smooth L (l i)) /\
    operator F l zero = zero /\
    repels_cone tip (operator F l) zero.
Proof. apply Equilibria.cone_without_tip. Qed.


(** Theorem 6

    Let a rule have the finite sensitivity S. Then 𝓘 and Stab are finite too, and after T ≥ 1
    steps (γTS + 𝓘)/3 ≤ Stab ≤ γTS + 𝓘.

    Scope: Both bounds, (17) and (18), from any start. The suprema range over all convex
    L-smooth losses with gradients no longer than C, as in the paper's proof. Neither d > 1 nor
    γ ≤ 1/L is needed. *)
Theorem theorem_6 n d (F : rule n d) L C rho gamma start T S :
  (0 < n)%nat -> (0 < T)%nat ->
  0 < L -> 0 < C -> 0 < rho -> 0 < gamma ->
  sensitivity C rho F S ->
  exists I Stab,
    expansivity L C rho gamma start T F I /\
    stability L C rho gamma start T F Stab /\
    (gamma * INR T * S + I) / 3 <= Stab <= gamma * INR T * S + I.
Proof. apply Stability.both_bounds. Qed.


(** Theorem 6, for one pair of neighbours

    Let a rule have the finite sensitivity S. After T steps, the distance between the runs on
    two neighbours is within γTS of their total expansion.

    Scope: These are (37) and (38) in the paper's proof. They give the upper bound (17) for any
    smaller class of losses too. *)
Theorem theorem_6_one_pair n d (F : rule n d) L C rho gamma start T S l l' :
  0 < gamma ->
  sensitivity C rho F S ->
  neighbours L C rho l l' ->
  let G := operator F l in
  let G' := operator F l' in
  - (gamma * INR T * S)
  <= norm (run gamma G start T [-] run gamma G' start T) - expansion gamma G G' start T
  <= gamma * INR T * S.
Proof. intros. now apply (Stability.drift F L C rho). Qed.


(** Corollary 7 fails without a limit on the weights

    Printed: for d > 1 and L > 0, the step is non-expansive on all convex L-smooth losses if
    and only if the rule is positively affine. The "if" fails for the sum of three gradients
    in the plane, at γ = L = 1.

    Scope: The corollary names no limit on γ. We grant it γ ≤ 1/L, from the text before it.
    Read as "for a small enough step" it is true, and its "only if" holds for every step. *)
Theorem corollary_7_refuted :
  let printed n d (F : rule n d) L gamma :=
    (1 < d)%nat -> 0 < L -> 0 < gamma <= 1 / L ->
    ((forall l : losses n d,
        (forall i, convex (l i) /\ smooth L (l i)) ->
        lipschitz 1 (step gamma (operator F l)))
     <-> positively_affine F) in
  ~ printed 3%nat 2%nat (fun g k => sum (fun i => g i k)) 1 1.
Proof. exact Stability.sum_of_three_expands. Qed.


(** Corollary 7, as we repair it

    Let d > 1, L > 0 and γ > 0. The step is non-expansive on all convex L-smooth losses if and
    only if the rule is positively affine, with weights that have γL Σαᵢ ≤ 2.

    Scope: The limit on the weights is ours. An average meets it when γ ≤ 2/L. *)
Theorem corollary_7 n d (F : rule n d) L gamma :
  (1 < d)%nat -> 0 < L -> 0 < gamma ->
  ((forall l : losses n d,
      (forall i, convex (l i) /\ smooth L (l i)) ->
      lipschitz 1 (step gamma (operator F l)))
   <-> exists (alpha : index n -> R) (C : vec d),
         (forall i, 0 <= alpha i) /\
         gamma * L * sum alpha <= 2 /\
         forall g k, F g k = sum (fun i => alpha i * g i k) + C k).
Proof. intros. now apply Stability.never_expands_iff. Qed.


(** Corollary 9 fails in case (1)

    Printed: a non-affine rule that meets Assumption 1 has a strictly larger Stab than a
    positively affine rule of equal sensitivity. With n = d = 2, C = 3 and ρ = 4, this fails
    for the mean clipped to the length 1, against the mean: both have Stab = 2γT.

    Scope: For every L, start and T ≥ 1, and every γ ≤ 1/L. Equal sensitivity is the paper's
    own example of "comparable". Each Stab is the worst case over all admissible losses, as in
    the proof of Theorem 6. Read as "on some losses, after two steps or more", the corollary is
    not refuted by this rule. The radius is tuned to ρ. Case (2) is not refuted. *)
Theorem corollary_9_refuted L gamma start T :
  0 < L -> 0 < gamma <= 1 / L -> (0 < T)%nat ->
  let printed n d (NonAff Aff : rule n d) C rho start :=
    ~ affine NonAff ->
    positively_affine Aff ->
    assumption_1 C NonAff ->
    forall S Stab_NonAff Stab_Aff,
      sensitivity C rho NonAff S ->
      sensitivity C rho Aff S ->
      stability L C rho gamma start T NonAff Stab_NonAff ->
      stability L C rho gamma start T Aff Stab_Aff ->
      Stab_NonAff > Stab_Aff in
  ~ printed 2%nat 2%nat (fun g => clip 1 (mean g)) mean 3 4 start.
Proof.
  intros smoothness size steps printed claim.
  destruct (EqualStability.equal_stability L gamma start T smoothness size steps)
    as ((? & ? & ?) & (? & ?) & ? & ?).
  apply (Rlt_irrefl (gamma * INR T * 2)). eapply claim; eassumption.
Qed.


(** Corollary 9, as we repair it

    Let the rule Aff never expand, as in Corollary 7, and let another rule's sensitivity S be
    at least as large. Then its Stab is at least as large too. It is strictly larger if S is
    strictly larger, or if 𝓘 > 2γTS.

    Scope: The other rule may be any rule of finite sensitivity. That a jump raises S, which
    is the paper's case (2), is not proved by machine. *)
Theorem corollary_9 n d (F Aff : rule n d) L C rho gamma start T S S_Aff I Stab :
  0 < L -> 0 < gamma -> (0 < T)%nat ->
  (forall l : losses n d,
     (forall i, convex (l i) /\ smooth L (l i)) ->
     lipschitz 1 (step gamma (operator Aff l))) ->
  sensitivity C rho Aff S_Aff ->
  sensitivity C rho F S ->
  S_Aff <= S ->
  expansivity L C rho gamma start T F I ->
  stability L C rho gamma start T F Stab ->
  exists Stab_Aff,
    stability L C rho gamma start T Aff Stab_Aff /\
    Stab >= Stab_Aff /\
    (S > S_Aff \/ I > 2 * gamma * INR T * S -> Stab > Stab_Aff).
Proof. apply Stability.never_more_stable. Qed.


(** Definition 10: the sort sorts

    The list that the trimmed mean trims is in increasing order, and is a rearrangement of
    the values given.

    Scope: This checks our definition, and is no claim of the paper's. Sorted and Permutation
    come from Coq's library, where Rle is ≤. *)
Theorem definition_10 (values : list R) :
  Sorted Rle (sort values) /\ Permutation values (sort values).
Proof. split; [apply TrimmedMean.sort_sorted|apply TrimmedMean.sort_permutation]. Qed.


(** Lemma 11, monotonicity

    Let 2f < n. On separable convex losses, the operator of CWTM is monotone.

    Scope: The losses are differentiable on the whole space. *)
Theorem lemma_11_monotone n d f (l : losses n d) :
  (2 * f < n)%nat ->
  (forall i, separable (l i) /\ convex (l i)) ->
  monotone (operator (CWTM f) l).
Proof. apply TrimmedMean.separable_monotone. Qed.


(** Lemma 11, co-coercivity

    Let 2f < n and L > 0. On separable convex L-smooth losses, the operator of CWTM is
    co-coercive with the same L.

    Scope: The losses are defined on the whole space. The paper calls this 1/L-co-coercive. *)
Theorem lemma_11_cocoercive n d f L (l : losses n d) :
  (2 * f < n)%nat ->
  0 < L ->
  (forall i, separable (l i) /\ convex (l i) /\ smooth L (l i)) ->
  cocoercive L (operator (CWTM f) l).
Proof. apply TrimmedMean.separable_cocoercive. Qed.


(** Corollary 12 fails in two degenerate cases

    Printed: no rule whose output a minority cannot force is monotone on all convex losses, or
    co-coercive on all smooth convex ones. With three inputs, the constant rule 0 in the plane
    is both, and so is the median on the line.

    Scope: To refute both halves at once, we grant that the corollary only denies their
    conjunction. The paper may well mean d > 1, as in Theorem 1, and a notion of "robust" that
    no constant rule meets. With both, and n ≥ 3, it is true. Its failure for n ≤ 2, where no
    input is a minority, is not proved by machine. *)
Theorem corollary_12_refuted :
  let printed n d (F : rule n d) :=
    resists_minorities F ->
    ~ ((forall l : losses n d,
          (forall i, convex (l i)) -> monotone (operator F l)) /\
       (forall L (l : losses n d), 0 < L ->
          (forall i, convex (l i) /\ smooth L (l i)) ->
          cocoercive L (operator F l))) in
  ~ printed 3%nat 2%nat (fun _ => zero) /\
  ~ printed 3%nat 1%nat (CWTM 1).
Proof. split; intros claim; apply claim; apply Extensions.two_robust_rules. Qed.


(** Corollary 12, as we repair it

    Let d > 1 and L > 0. If a rule's operator is monotone for every family of convex L-smooth
    losses, then the rule is constant, or one input alone can force any output.

    Scope: The printed corollary sets aside neither d = 1 nor constant rules. This form needs
    no definition of "robust". Its hypothesis follows from either of the paper's: monotone on
    all convex losses, or co-coercive on the smooth ones. *)
Theorem corollary_12 n d (F : rule n d) L :
  (1 < d)%nat ->
  0 < L ->
  (forall l : losses n d,
     (forall i, convex (l i) /\ smooth L (l i)) ->
     monotone (operator F l)) ->
  (forall g h, F g = F h) \/ (exists i, controls F i).
Proof. apply Impossibility.constant_or_controlled. Qed.


(** Definition 13: two meanings of convex agree

    A differentiable loss has its chords above its graph if and only if its gradient is
    monotone, which is the paper's (22).

    Scope: This checks our definition against the paper's, on the whole space. *)
Theorem definition_13 d (l : loss d) :
  convex l <-> monotone (grad l).
Proof. apply Losses.convex_iff_monotone. Qed.


(** Lemma 14

    Let L > 0. The gradient of a convex L-smooth loss is co-coercive with the constant L.

    Scope: The loss is defined on the whole space. The paper allows a subset Θ. *)
Theorem lemma_14 d (l : loss d) L :
  0 < L ->
  convex l ->
  smooth L l ->
  cocoercive L (grad l).
Proof. apply Losses.smooth_cocoercive. Qed.


(** Theorem 19, with "positively affine"

    Let d > 1. One ρ > 0 makes a rule's operator ρ-hypomonotone for every family of convex
    losses if and only if the rule is positively affine.

    Scope: The paper prints "affine", which its Theorem 31 defines with non-negative weights.
    One ρ serves all losses, as in its proof. The losses are defined on the whole space. *)
Theorem theorem_19 n d (F : rule n d) :
  (1 < d)%nat ->
  ((exists rho, 0 < rho /\
      forall l : losses n d,
        (forall i, convex (l i)) -> has_modulus (- rho) (operator F l))
   <-> positively_affine F).
Proof. apply Extensions.hypomonotone_iff_affine. Qed.


(** Theorem 22 fails for constant rules

    Printed: for d > 1, a continuous rule's operator is strongly monotone on μ-strongly convex
    losses if and only if the rule is affine. The "if" fails for every constant rule.

    Scope: We grant the theorem the reading "positively affine", whose weights may be zero, and
    a modulus m that depends on the losses. Our losses are defined on the whole space, where
    this is its only failure: see the repair. Definition 13 lets the paper take them on a compact
    set, where a constant rule has the gap 0 too. *)
Theorem theorem_22_refuted :
  let printed n d (F : rule n d) mu :=
    (1 < d)%nat -> 0 < mu -> continuous F ->
    ((forall l : losses n d,
        (forall i, strongly_convex mu (l i)) ->
        exists m, 0 < m /\ has_modulus m (operator F l))
     <-> positively_affine F) in
  forall n d v mu, (1 < d)%nat -> 0 < mu ->
    ~ printed n d (fun _ => v) mu.
Proof. exact Extensions.constant_not_strongly_monotone. Qed.


(** Theorem 22, as we repair it

    Let d > 1 and μ > 0. A continuous rule's operator is strongly monotone for every family of
    μ-strongly convex losses if and only if the rule is positively affine and not constant. One
    modulus then serves all those losses.

    Scope: The losses are defined on the whole space. The value μ Σαᵢ of the modulus is not
    part of the formal statement. *)
Theorem theorem_22 n d (F : rule n d) mu :
  (1 < d)%nat -> 0 < mu -> continuous F ->
  let repaired := positively_affine F /\ ~ (forall g h, F g = F h) in
  ((forall l : losses n d,
      (forall i, strongly_convex mu (l i)) ->
      exists m, 0 < m /\ has_modulus m (operator F l))
   <-> repaired) /\
  (repaired ->
   exists m, 0 < m /\
     forall l : losses n d,
       (forall i, strongly_convex mu (l i)) -> has_modulus m (operator F l)).
Proof.
  intros. split; [now apply Extensions.strongly_monotone_iff_affine|].
  now apply Extensions.one_modulus.
Qed.


(** Lemma 26

    If ⟨v, DHv⟩ ≥ 0 for every vector v and every symmetric positive semidefinite H, then
    D = αI for some α ≥ 0.

    Scope: A little more than the paper states: α is not negative, and d may be 1. *)
Theorem lemma_26 d (D : matrix d) :
  (0 < d)%nat ->
  (forall H, symmetric_psd H ->
     forall v, 0 <= dot v (times D (times H v))) ->
  exists alpha, 0 <= alpha /\
    forall j k, D j k = if Fin.eq_dec j k then alpha else 0.
Proof. apply Impossibility.psd_products_scalar. Qed.


(** Theorem 31

    Let d > 1, and let a rule be absolutely continuous on lines (ACL). Its operator is
    monotone for every family of convex losses if and only if the rule is positively affine.

    Scope: This is a case of Theorem 1, so it holds whatever ACL means, and we leave that open.
    Coq checks the statement, and not the paper's second proof of it. *)
Theorem theorem_31 n d (ACL : rule n d -> Prop) (F : rule n d) :
  (1 < d)%nat ->
  ACL F ->
  ((forall l : losses n d,
      (forall i, convex (l i)) -> monotone (operator F l))
   <-> positively_affine F).
Proof. intros plane _. now apply theorem_1. Qed.


(** Lemma 33

    Let 2f < n. The change in a trimmed mean lies between the changes in two of its inputs.

    Scope: As in the paper, with the range of f from Definition 10. *)
Theorem lemma_33 n f (x y : vec n) :
  (2 * f < n)%nat ->
  exists alpha beta,
    x beta - y beta <= TM f x - TM f y <= x alpha - y alpha.
Proof. intros. now apply TrimmedMean.TM_between. Qed.


(** Remark 34

    Take x = (1, 1)/5 and v = (−2, 4)/5. Least squares on the samples (v, 0), (x, 0) and (x, 1)
    gives three convex 1-smooth losses, on which the median's gap between x and 0 is −2/625.

    Scope: One instance, with L = 1. The paper shows its x and v in a figure, so these
    numbers are ours. *)
Theorem remark_34 :
  let x := << 1/5, 1/5 >> in
  let v := << -2/5, 4/5 >> in
  exists l1 l2 l3 : loss 2,
    value l1 = least_squares v 0 /\
    value l2 = least_squares x 0 /\
    value l3 = least_squares x 1 /\
    let l := << l1, l2, l3 >> in
    (forall i, convex (l i) /\ smooth 1 (l i)) /\
    gap (operator (CWTM 1) l) x zero = -2/625.
Proof. apply Instances.three_samples. Qed.


(** Lemma 35, in ℓ₁

    Let 2f < n. The trimmed mean is 1/(n − 2f)-Lipschitz in the ℓ₁ norm.

    Scope: As in the paper. *)
Theorem lemma_35_l1 n f (x y : vec n) :
  (2 * f < n)%nat ->
  Rabs (TM f x - TM f y) <= norm1 (x [-] y) / INR (n - 2 * f).
Proof. intros. now apply TrimmedMean.TM_l1. Qed.


(** Lemma 35, in ℓ₂, as we sharpen it

    Let 2f < n. The trimmed mean is K-Lipschitz in the Euclidean norm if and only if
    K ≥ 1/√(n − 2f).

    Scope: The paper's constant √n/(n − 2f) is at least this one, so its statement follows. *)
Theorem lemma_35_l2 n f K :
  (2 * f < n)%nat ->
  ((forall x y : vec n,
      Rabs (TM f x - TM f y) <= K * norm (x [-] y))
   <-> 1 / sqrt (INR (n - 2 * f)) <= K).
Proof. intros. now apply TrimmedMean.TM_l2_iff. Qed.


(** Lemma 36, as we sharpen it

    Let 2f < n and κ = min(√(n/(n − 2f)), √d). On L-smooth losses, convex or not, a step of
    CWTM of size γ ≥ 0 multiplies distances by at most 1 + γLκ. And κ is at most the paper's
    factor, min(n/(n − 2f), √n, √d).

    Scope: The losses are defined on the whole space. *)
Theorem lemma_36 n d f gamma L (l : losses n d) :
  (2 * f < n)%nat ->
  0 <= gamma ->
  0 <= L ->
  (forall i, smooth L (l i)) ->
  let ratio := INR n / INR (n - 2 * f) in
  let kappa := Rmin (sqrt ratio) (sqrt (INR d)) in
  lipschitz (1 + gamma * L * kappa)
    (step gamma (operator (CWTM f) l)) /\
  kappa <= Rmin (Rmin ratio (sqrt (INR n))) (sqrt (INR d)).
Proof.
  intros. split; [now apply TrimmedMean.CWTM_step|].
  now apply Rle_min_compat_r, TrimmedMean.below_printed_factor.
Qed.


(** Lemma 37, as we sharpen it

    Let 2f < n and κ = min(√(n/(n − 2f)), √d). On L-smooth losses, the operator of CWTM is
    Lκ-Lipschitz.

    Scope: The losses are defined on the whole space. The distance on the right is not
    squared; the paper's square is a misprint. *)
Theorem lemma_37 n d f L (l : losses n d) :
  (2 * f < n)%nat ->
  0 <= L ->
  (forall i, smooth L (l i)) ->
  let ratio := INR n / INR (n - 2 * f) in
  let kappa := Rmin (sqrt ratio) (sqrt (INR d)) in
  lipschitz (L * kappa) (operator (CWTM f) l).
Proof. intros. now apply TrimmedMean.CWTM_lipschitz. Qed.


(** Theorem 38 fails in its constant

    Printed: let n ≥ (2 + ν)f, and let the losses be nonconvex, C-Lipschitz, L-smooth and
    bounded by top. With steps of at most νc/((2 + ν)Lt), the expected change in a test loss
    is at most (59). This fails after one step with 11 workers, 5 of them poisoned, 10 samples
    each, ν = 1/5, c = C = L = 1/2 and top = 1. The change is above 0.0045, and (59) below 0.004.

    Scope: The paper numbers its steps from t = 0, where the limit is undefined. We number them
    from 1, which only lowers the limit on each. We also grant that no loss is negative, and
    that a poisoned worker uses one point throughout, the same in both runs. The losses are
    (1 ± sin θ)/2, with d = 1. One step is "sufficiently large" in the proof's sense, which here
    is T ≥ 0.31. The rates in m and T are not refuted, nor is the bound for a fixed ν and a
    large n. Our repair is not proved by machine. *)
Theorem theorem_38_refuted power :
  is_power power ->
  let printed n f m T nu c C L top :=
    forall d (Z : Type) (ell : Z -> loss d) (gamma : nat -> R) start
        (poisoned : index n -> bool) (data : index n -> index m -> Z) a b z' z,
      (* the workers, and the changed sample: the b-th of worker a *)
      0 < nu -> INR n >= (2 + nu) * INR f ->
      sum (fun i => if poisoned i then 1 else 0) = INR f ->
      (forall i j k, poisoned i = true -> data i j = data i k) ->
      poisoned a = false ->
      (* the losses *)
      (forall z, ~ convex (ell z) /\ smooth L (ell z) /\
         forall x, 0 <= value (ell z) x <= top /\ norm (grad (ell z) x) <= C) ->
      (* the steps *)
      0 < c ->
      (forall t, (1 <= t)%nat ->
         0 < gamma (S t) <= gamma t /\
         gamma t <= nu / (2 + nu) * (c / (L * INR t))) ->
      (* inequality (59) *)
      let data' := update data a (update (data a) b z') in
      after_sgd (CWTM f) gamma
        (fun i j => ell (data i j)) (fun i j => ell (data' i j)) start T
        (fun x x' => Rabs (value (ell z) x - value (ell z) x'))
      <= 2 * power (2 * C ^ 2 * nu ^ 2 / ((2 + nu) ^ 2 * L)) (1 / (c + 1))
           * power (INR T * top) (c / (c + 1))
           / (INR m * power (sqrt (INR n)) (1 / (c + 1))) in
  ~ printed 11%nat 5%nat 10%nat 1%nat (1/5) (1/2) (1/2) (1/2) 1.
Proof.
  intros law printed claim.
  specialize (claim _ _ Poisoning.wave Poisoning.schedule zero Poisoning.poisoned Poisoning.data
    Fin.F1 Fin.F1 false true).
  eapply Rle_not_lt; [apply claim|apply Poisoning.bound_broken; [assumption|..]];
    auto using Poisoning.wave_class, Poisoning.schedule_allowed; Poisoning.arithmetic.
Qed.


(** Paper B: no function meets Assumption 4.1

    Printed: for some μ > 0 and p in (1, 2), the gradient's gap is at least μ‖x − y‖ᵖ at all
    pairs of points. In any dimension, no map G does this, whether or not it is a gradient.

    Scope: G stands for the gradient at one data point, and the paper asks this of each. We ask
    nothing at x = y. The four results that assume it are vacuous, and not false; they are not
    stated here. Our repair, with p ≥ 2, is not proved by machine. *)
Theorem assumption_4_1_refuted power :
  is_power power ->
  let printed d (G : vec d -> vec d) :=
    exists mu p, 0 < mu /\ 1 < p < 2 /\
      forall x y, x <> y -> gap G x y >= mu * power (norm (x [-] y)) p in
  forall d G, (0 < d)%nat -> ~ printed d G.
Proof.
  intros law printed d G line (mu & p & positive & [_ low] & always).
  apply (Powers.no_gap_of_low_order G mu p power); auto using Rge_le.
Qed.


(** Our threshold

    Let a rule be translation-equivariant, with the least constant κ, and let 0 ≤ μ ≤ L. Its
    operator is monotone for every family of μ-strongly convex L-smooth losses if and only
    if (κ − 1)L ≤ (κ + 1)μ.

    Scope: That the rule has a finite least κ is a hypothesis. The inequality is multiplied
    out, so that it also covers μ = 0 and κ = 1. *)
Theorem threshold n d (F : rule n d) kappa mu L :
  translation_equivariant F ->
  least_constant kappa F ->
  0 <= mu <= L ->
  ((forall l : losses n d,
      in_class mu L l -> monotone (operator F l))
   <-> (kappa - 1) * L <= (kappa + 1) * mu).
Proof. intros. now apply Threshold.monotone_iff_below. Qed.


(** Our threshold: the worst gap

    Let a rule be translation-equivariant, with the least constant κ, and let 0 ≤ μ ≤ L. Its
    gap is at least m‖x − y‖² for every family of μ-strongly convex L-smooth losses if and
    only if m ≤ (L + μ)/2 − κ(L − μ)/2.

    Scope: That the rule has a finite least κ is a hypothesis. What follows for convergence
    and stability is not proved by machine. *)
Theorem threshold_modulus n d (F : rule n d) kappa mu L m :
  (0 < d)%nat ->
  translation_equivariant F ->
  least_constant kappa F ->
  0 <= mu <= L ->
  ((forall l : losses n d,
      in_class mu L l -> has_modulus m (operator F l))
   <-> m <= (L + mu) / 2 - kappa * ((L - mu) / 2)).
Proof. intros. now apply Threshold.modulus_iff_below. Qed.


(** Our bound on κ for CWTM

    Let 2f < n. CWTM is translation-equivariant, and if no input moves by more than ρ, its
    output moves by at most ρ min(√(n/(n − 2f)), √d).

    Scope: These two upper bounds only. The formula for the least κ, any other bound, and
    the sizes that attain them are not proved by machine. *)
Theorem trimmed_mean_kappa n d f :
  (2 * f < n)%nat ->
  let F : rule n d := CWTM f in
  let ratio := INR n / INR (n - 2 * f) in
  translation_equivariant F /\
  max_lipschitz (Rmin (sqrt ratio) (sqrt (INR d))) F.
Proof.
  intros. split; [now apply TrimmedMean.CWTM_equivariant|now apply TrimmedMean.CWTM_kappa].
Qed.


(** Our bound for clipping

    Let 0 ≤ μ ≤ L and L > 0. On μ-strongly convex L-smooth losses, per-sample clipping at any
    radius has a gap of at least −(L − μ)²‖x − y‖²/(8(L + μ)). At μ = 0 that is −L‖x − y‖²/8.

    Scope: Each input is clipped and the results are averaged, with no noise added. *)
Theorem clipping_bound n d C mu L (l : losses n d) :
  (0 < n)%nat ->
  0 <= C ->
  0 <= mu <= L ->
  0 < L ->
  in_class mu L l ->
  has_modulus (- ((L - mu) * (L - mu) / (8 * (L + mu))))
    (operator (clipped_mean C) l).
Proof. apply Clipping.clipping_lower. Qed.


(** Our bound for clipping is sharp

    Let d > 1 and 0 ≤ μ < L, and clip at a positive radius. If the gap is at least m‖x − y‖² for
    every family of μ-strongly convex L-smooth losses, then m ≤ −(L − μ)²/(8(L + μ)).

    Scope: This says that the bound is approached, and not that one pair of points attains it. *)
Theorem clipping_sharp n d C mu L m :
  (0 < n)%nat ->
  (1 < d)%nat ->
  0 < C ->
  0 <= mu < L ->
  (forall l : losses n d, in_class mu L l ->
     has_modulus m (operator (clipped_mean C) l)) ->
  m <= - ((L - mu) * (L - mu) / (8 * (L + mu))).
Proof. apply Clipping.clipping_best. Qed.


(** Our triangle bound

    Let d > 1, n/3 ≤ f < n/2 and 0 ≤ μ ≤ L. Suppose that a rule stays within a fixed distance of
    any n − f inputs that agree. If its operator is monotone for every family of μ-strongly
    convex L-smooth quadratics, then L ≤ (7 + 4√3)μ.

    Scope: The formal statement leaves out f < n/2, since no rule is robust from there on. The
    rule need not be continuous, symmetric or equivariant. The limit of order n/f, for smaller
    f, is not proved by machine. We do not claim that 7 + 4√3 is attained. *)
Theorem triangle_bound n d f (F : rule n d) mu L :
  (1 < d)%nat ->
  (n <= 3 * f)%nat ->
  0 <= mu <= L ->
  robust f F ->
  (forall l : losses n d,
     (forall i, is_quadratic (value (l i))) ->
     in_class mu L l ->
     monotone (operator F l)) ->
  L <= (7 + 4 * sqrt 3) * mu.
Proof. apply Triangle.robust_limit. Qed.
