(* Three ways to prove nothing, ruled out.

   A theorem is empty if nothing meets its hypotheses. So the first part applies each theorem
   of Theorems.v to a case, which Coq accepts only once every hypothesis is met. A definition
   is empty if everything meets it. So the last part gives each property a case that fails it.

   A refutation is empty if our form of the printed statement could never hold. So the middle
   part shows, beside each counterexample, a case in which the same conclusion is true.

   Read the comments and the statements, and skip from each Proof to its Qed. In the proofs,
   bowl c is the loss c ‖x‖²/2. *)

From Coq Require Import Sorted.
From Companion Require Import TrimmedMean Triangle Equilibria EqualStability Poisoning.
From Companion Require Import Definitions Theorems.

(** The median of three inputs in ℝᵈ. *)
Definition median d : rule 3 d := CWTM 1.


(** * The hypotheses can be met *)

(** Every class holds a separable convex quadratic, in every dimension. *)
Example every_class_has_a_loss d mu L :
  0 <= mu <= L ->
  exists l : loss d,
    is_quadratic (value l) /\ separable l /\ convex l /\ strongly_convex mu l /\ smooth L l.
Proof.
  intros range. exists (bowl mu).
  destruct (@quadratic_class d mu 0 zero zero L range) as [strong ?]; [lra..|].
  repeat split;
    [apply quadratic_is_quadratic| |now apply (strongly_convex_convex _ mu)|assumption..].
  exists (fun _ t => mu / 2 * (t * t)). intros x. now rewrite bowl_value, sum_scale.
Qed.

(** Definition 13 and Lemma 14 apply to it. *)
Example a_cocoercive_gradient d :
  exists l : loss d, monotone (grad l) /\ cocoercive 2 (grad l).
Proof.
  destruct (every_class_has_a_loss d 1 2) as (l & _ & _ & ? & _ & ?); [lra|].
  exists l. split; [now apply definition_13|apply lemma_14; auto; lra].
Qed.

(** Lemmas 11, 36 and 37 apply to the median of three such losses in the plane. *)
Example median_on_separable_losses :
  exists l : losses 3 2,
    let G := operator (median 2) l in
    let kappa := Rmin (sqrt (INR 3 / INR 1)) (sqrt (INR 2)) in
    monotone G /\ cocoercive 2 G /\
    lipschitz (1 + 1 * 2 * kappa) (step 1 G) /\ lipschitz (2 * kappa) G.
Proof.
  destruct (every_class_has_a_loss 2 1 2) as (l & _ & ? & ? & _ & ?); [lra|].
  exists (fun _ => l). repeat split.
  - apply lemma_11_monotone; auto.
  - apply lemma_11_cocoercive; auto; lra.
  - apply (lemma_36 3 2 1); auto; lra.
  - apply (lemma_37 3 2 1); auto; lra.
Qed.

(** The mean is positively affine. *)
Example mean_is_affine n d :
  (0 < n)%nat -> positively_affine (mean : rule n d).
Proof.
  intros inputs%lt_0_INR. exists (fun _ => / INR n), zero. split.
  - intros _. now apply Rlt_le, Rinv_0_lt_compat.
  - intros g k. rewrite sum_scale. unfold mean, zero. field. lra.
Qed.

(** So, by Theorems 1 and 3, it keeps monotonicity and co-coercivity. *)
Example mean_is_safe (l : losses 3 2) :
  (forall i, convex (l i) /\ smooth 1 (l i)) ->
  monotone (operator mean l) /\ exists K, 0 < K /\ cocoercive K (operator mean l).
Proof.
  intros class. pose proof (mean_is_affine 3 2 ltac:(lia)). split.
  - apply theorem_1; auto. apply class.
  - apply (theorem_3 3 2 mean 1); auto; lra.
Qed.

(** And so, by Corollary 12, one of its inputs can force any output. *)
Example mean_can_be_steered :
  exists i, controls (mean : rule 3 2) i.
Proof.
  destruct (corollary_12 3 2 mean 1) as [constant|]; [lia|lra|apply mean_is_safe| |assumption].
  generalize (f_equal (fun v => v Fin.F1) (constant (fun _ _ => 0) (fun _ _ => 1))). evaluate. lra.
Qed.

(** And so it meets Theorems 19 and 31 too. *)
Example mean_is_hypomonotone :
  let F : rule 3 2 := mean in
  (exists rho, 0 < rho /\
     forall l, (forall i, convex (l i)) -> has_modulus (- rho) (operator F l)) /\
  (forall l, (forall i, convex (l i)) -> monotone (operator F l)).
Proof.
  split; [apply theorem_19|apply (theorem_31 3 2 (fun _ => True))]; auto using mean_is_affine.
Qed.

(** The midpoint of two inputs meets the hypotheses of Theorem 1's last sentence. *)
Example midpoint_is_the_mean :
  (fun g => / 2 [*] (g Fin.F1 [+] g (Fin.FS Fin.F1))) = (mean : rule 2 2).
Proof.
  apply theorem_1_mean; [lia| | |].
  - exists (fun _ => / 2), zero. split; intros; evaluate; lra.
  - intros sigma injective g.
    assert (differ : sigma Fin.F1 <> sigma (Fin.FS Fin.F1)) by (intros E%injective; discriminate).
    revert differ. generalize (sigma Fin.F1) (sigma (Fin.FS Fin.F1)). intros i j.
    each_index i; each_index j; intros; try congruence; pointwise; lra.
  - intros v. pointwise. lra.
Qed.

(** The identity matrix, whose rows are the basis vectors, meets the hypothesis of Lemma 26. *)
Example identity_is_scalar :
  exists alpha, 0 <= alpha /\
    forall j k : index 2, basis j k = if Fin.eq_dec j k then alpha else 0.
Proof.
  apply lemma_26; [lia|]. intros H [_ psd] v.
  replace (times basis (times H v)) with (times H v); [apply psd|].
  extensionality j. symmetry. unfold times at 1. rewrite dot_comm. apply dot_basis.
Qed.

(** Sorting and trimming do what Definition 10 says. *)
Example trimming_drops_extremes :
  Sorted Rle (sort (entries << 5, 1, 100, 2, -7 >>)) /\ TM 1 << 5, 1, 100, 2, -7 >> = 8 / 3.
Proof. split; [apply definition_10|evaluate; lra]. Qed.

(** Lemmas 33 and 35 apply to five inputs with f = 1. *)
Example five_inputs (x y : vec 5) :
  (exists a b, x b - y b <= TM 1 x - TM 1 y <= x a - y a) /\
  Rabs (TM 1 x - TM 1 y) <= norm1 (x [-] y) / INR 3 /\
  Rabs (TM 1 x - TM 1 y) <= 1 / sqrt (INR 3) * norm (x [-] y).
Proof.
  repeat split; [apply lemma_33|apply (lemma_35_l1 5 1)|apply (lemma_35_l2 5 1)]; lia || now right.
Qed.

(** The least constant of the median in the plane is √2. *)
Example median_kappa :
  least_constant (sqrt 2) (median 2).
Proof.
  split.
  - intros g h rho nonneg close. eapply Rle_trans; [apply (trimmed_mean_kappa 3 2 1); eauto|].
    apply Rmult_le_compat_r; [assumption|apply Rmin_r].
  - intros other bound.
    set (g := << << 1, -9 >>, << -9, 1 >>, << 9, 9 >> >>).
    set (h := << << 0, -9 >>, << -9, 0 >>, << 9, 9 >> >>).
    replace (sqrt 2) with (norm (median 2 g [-] median 2 h)).
    + rewrite <- (Rmult_1_r other). apply bound; [lra|]. intros i. apply norm_le; [lra|].
      each_index i; evaluate; lra.
    + unfold norm, median. f_equal. evaluate. lra.
Qed.

(** So its threshold is L/μ = 3 + 2√2. *)
Example median_threshold mu L :
  0 <= mu <= L ->
  ((forall l, in_class mu L l -> monotone (operator (median 2) l))
   <-> L <= (3 + 2 * sqrt 2) * mu).
Proof.
  intros range. destruct (trimmed_mean_kappa 3 2 1) as [equivariant _]; [lia|].
  rewrite (threshold 3 2 (median 2) _ mu L equivariant median_kappa range).
  pose proof (sqrt_sqrt 2 ltac:(lra)) as square.
  assert (1 < sqrt 2) by (generalize (sqrt_pos 2); nra).
  replace (sqrt 2 + 1) with ((sqrt 2 - 1) * (3 + 2 * sqrt 2)) by lra.
  rewrite Rmult_assoc. split; [apply Rmult_le_reg_l|apply Rmult_le_compat_l]; lra.
Qed.

(** On convex 1-smooth losses its worst gap, over ‖x − y‖², is (1 − √2)/2. *)
Example median_worst_gap m :
  (forall l, in_class 0 1 l -> has_modulus m (operator (median 2) l)) <-> m <= (1 - sqrt 2) / 2.
Proof.
  destruct (trimmed_mean_kappa 3 2 1) as [equivariant _]; [lia|].
  rewrite (threshold_modulus 3 2 (median 2) _ 0 1 m ltac:(lia) equivariant median_kappa); lra.
Qed.

(** That of clipping is −1/8. *)
Example clipping_worst_gap :
  let holds m := forall l : losses 3 2,
    in_class 0 1 l -> has_modulus m (operator (clipped_mean 1) l) in
  holds (-1/8) /\ forall m, holds m -> m <= -1/8.
Proof.
  replace (-1/8) with (- ((1 - 0) * (1 - 0) / (8 * (1 + 0)))) by field. split.
  - intros l. apply clipping_bound; lia || lra.
  - intros m. apply clipping_sharp; lia || lra.
Qed.

(** Clipping at the radius 1 divides (3, 4) by 5. *)
Example clipping_shortens :
  clip 1 << 3, 4 >> = / 5 [*] << 3, 4 >>.
Proof.
  unfold clip. replace (norm << 3, 4 >>) with 5.
  - destruct (Rle_dec 5 1); [lra|]. pointwise. lra.
  - symmetry. apply sqrt_lem_1; evaluate; lra.
Qed.

(** The median is robust, and is monotone at L/μ = 5. So it meets every hypothesis of the
    triangle bound, which then says that 5 ≤ 7 + 4√3. *)
Example median_within_the_triangle_bound :
  robust 1 (median 2) /\
  (forall l, in_class 1 5 l -> monotone (operator (median 2) l)) /\
  5 <= (7 + 4 * sqrt 3) * 1.
Proof.
  assert (is_robust : robust 1 (median 2)) by (apply CWTM_robust; lia).
  assert (safe : forall l, in_class 1 5 l -> monotone (operator (median 2) l)).
  { apply median_threshold; [lra|]. generalize (sqrt_sqrt 2 ltac:(lra)) (sqrt_pos 2). nra. }
  repeat split; [assumption..|]. apply (triangle_bound 3 2 1 (median 2)); auto; lra.
Qed.

(** The clamped mean meets the hypotheses of Theorem 4, and so those of its two repairs. *)
Definition clamped : rule 3 2 := fun g k => Rmax (-1) (Rmin 1 (mean g k)).

Example clamping_repels :
  (exists f s, (forall i, is_subgradient (f i) (s i)) /\
     repels_cone 0 (fun x => clamped (fun i => s i x)) zero) /\
  (exists l tip, (forall i, convex (l i) /\ smooth 1 (l i)) /\
     repels_cone tip (operator clamped l) zero).
Proof.
  destruct (@clamp_deflects 3 2) as (g & rest & deflects); [lia..|]. split.
  - destruct (theorem_4_with_kinks 3 2 clamped g rest deflects) as (f & s & ? & _ & ?). eauto.
  - destruct (theorem_4_without_tip 3 2 clamped g 1 Rlt_0_1 rest deflects) as (l & t & ? & _ & ?).
    eauto.
Qed.

(** With C = 3 and ρ = 4 the mean of two inputs has S = 2, so Theorem 6 applies to it. *)
Example mean_within_theorem_6 :
  exists I Stab,
    expansivity 1 3 4 1 zero 5 (mean : rule 2 2) I /\
    stability 1 3 4 1 zero 5 (mean : rule 2 2) Stab /\
    (10 + I) / 3 <= Stab <= 10 + I.
Proof.
  replace 10 with (1 * INR 5 * 2) by (simpl; lra).
  apply theorem_6; auto using mean_sensitivity; lia || lra.
Qed.

(** Those runs have neighbours: a linear loss whose gradient flips. *)
Example a_pair_of_neighbours :
  exists l l' : losses 2 2, neighbours 1 3 4 l l' /\
    let G := operator mean l in
    let G' := operator mean l' in
    norm (run 1 G zero 5 [-] run 1 G' zero 5) - expansion 1 G G' zero 5 <= 1 * INR 5 * 2.
Proof.
  assert (near : neighbours 1 3 4 (linear_losses (alone << 2, 0 >>))
    (linear_losses (update (alone << 2, 0 >>) Fin.F1 << -2, 0 >>))).
  { apply linear_neighbours; rewrite ?alone_first; [|intros; apply alone_short|apply norm_le..];
      evaluate; lra. }
  do 2 eexists. split; [exact near|].
  apply (theorem_6_one_pair 2 2 mean 1 3 4); auto using mean_sensitivity. lra.
Qed.

(** Real powers exist, and they are the usual ones: the cube of 8^(2/3) is 8². *)
Example two_thirds :
  is_power real_power /\ real_power 8 (2 / 3) ^ 3 = 8 ^ 2.
Proof. split; [|apply power_root; [|simpl; lra..]]; apply real_power_law. Qed.

(** So the refutation of Theorem 38 applies. That of Corollary 9 applies at L = γ = 1, T = 5. *)
Example with_that_power := theorem_38_refuted real_power real_power_law.
Example at_five_steps := corollary_9_refuted 1 1 zero 5 ltac:(lra) ltac:(lra) ltac:(lia).

(** Two draws from two indices agree half of the time. *)
Example two_coins :
  over_draws (fun J : index 2 -> index 2 =>
    << 1, 0 >> (J Fin.F1) * << 1, 0 >> (J (Fin.FS Fin.F1)) +
    << 0, 1 >> (J Fin.F1) * << 0, 1 >> (J (Fin.FS Fin.F1))) = 1 / 2.
Proof. cbn. lra. Qed.

(** With one sample for each worker and one step size, SGD is the plain run. *)
Example sgd_with_nothing_to_draw n d (F : rule n d) gamma (l l' : losses n d) start T X :
  after_sgd F (fun _ => gamma) (fun i (_ : index 1) => l i) (fun i _ => l' i) start T X
  = X (run gamma (operator F l) start T) (run gamma (operator F l') start T).
Proof.
  revert X. induction T as [|t IH]; intros X; [reflexivity|].
  cbn [after_sgd]. rewrite IH. rewrite over_draws_constant; [reflexivity|lia].
Qed.


(** * The refuted conclusions can hold *)

(** Theorem 4. The clamped mean has no such losses, and the rule F(g) = −g has. *)
Example cone_or_no_cone :
  let has_cone n (F : rule n 2) := exists l e,
    (forall i, convex (l i)) /\ operator F l e = zero /\ repels_cone 0 (operator F l) e in
  ~ has_cone 3%nat clamped /\ has_cone 1%nat (fun g => -1 [*] g Fin.F1).
Proof.
  split.
  - intros cone. apply (theorem_4_refuted 3%nat 2%nat); [lia..|]. intros _ _. exact cone.
  - exists (fun _ => bowl 1), zero. split; [intros; apply bowl_class; lra|].
    split; [pointwise; evaluate; lra|]. exists (basis Fin.F1), 1.
    repeat split; [apply norm_basis|lra|]. intros c alpha gamma unit _ ? ?. cbv zeta.
    replace (_ [+] _ [-] zero) with (alpha [*] c) by (pointwise; ring).
    replace (step _ _ _ [-] zero) with ((alpha + gamma * alpha) [*] c)
      by (unfold step; pointwise; evaluate; ring).
    rewrite !norm_scale, unit, !Rabs_pos_eq; nra.
Qed.

(** Corollary 7. The sum of three gradients expands at γ = 1/L, and not at γ = 2/(3L). *)
Example step_of_the_sum :
  let safe gamma := forall l : losses 3 2, (forall i, convex (l i) /\ smooth 1 (l i)) ->
    lipschitz 1 (step gamma (operator (fun g k => sum (fun i => g i k)) l)) in
  ~ safe 1 /\ safe (2 / 3).
Proof.
  split.
  - intros safe. apply corollary_7_refuted. split; intros _; [|exact safe].
    exists (fun _ => 1), zero. split; intros; evaluate; lra.
  - apply corollary_7; [lia|lra..|]. exists (fun _ => 1), zero. repeat split; intros; evaluate; lra.
Qed.

(** Corollary 9. The clipped mean has exactly the mean's Stab. But it is strictly less stable
    than a constant rule, whose sensitivity is smaller. *)
Example equal_and_larger :
  let Stab (F : rule 2 2) := stability 1 3 4 1 zero 5 F in
  Stab (fun g => clip 1 (mean g)) 10 /\ Stab mean 10 /\
  exists smaller, Stab (fun _ => zero) smaller /\ 10 > smaller.
Proof.
  destruct (equal_stability 1 1 zero 5) as (_ & (sensitive & _) & of_clipped & ?); [lra..|lia|].
  replace 10 with (1 * INR 5 * 2) by (simpl; lra). do 2 (split; [assumption|]).
  destruct (theorem_6 2 2 clipped 1 3 4 1 zero 5 2) as (I & _ & expands & _);
    auto; try (lia || lra).
  edestruct (corollary_9 2 2 clipped (fun _ => zero) 1 3 4 1 zero 5 2 0 I)
    as (smaller & ? & _ & strict); try eassumption; try (lia || lra).
  - intros l _. apply nonexpansive_iff; [lra|]. intros x y. unfold gap, operator. expand. lra.
  - split; [intros s (g & i & u & _ & _ & _ & ->); rewrite norm_same; lra|].
    intros bound above. apply above. exists (fun _ => zero), Fin.F1, zero. rewrite !norm_same.
    repeat split; intros; try apply norm_le; expand; lra.
  - exists smaller. split; [assumption|]. apply strict. lra.
Qed.

(** Corollary 12. It fails for some rule on the line. It holds for the median in the plane. *)
Example line_or_plane :
  let safe d (F : rule 3 d) := forall l, (forall i, convex (l i)) -> monotone (operator F l) in
  ~ (forall F, resists_minorities F -> ~ safe 1%nat F) /\ ~ safe 2%nat (median 2).
Proof.
  split.
  - intros claim. apply (proj2 corollary_12_refuted). intros resists [safe _]. eapply claim; eauto.
  - intros safe. destruct remark_34 as (l1 & l2 & l3 & _ & _ & _ & class & negative).
    specialize (safe _ (fun i => proj1 (class i)) << 1/5, 1/5 >> zero). unfold median in safe. lra.
Qed.

(** Theorem 22. Both rules are continuous and positively affine. The constant one is not
    strongly monotone, and the one that returns its input is. *)
Example constant_or_not :
  let strong (F : rule 1 2) := forall l, (forall i, strongly_convex 1 (l i)) ->
    exists m, 0 < m /\ has_modulus m (operator F l) in
  ~ strong (fun _ => zero) /\ strong (fun g => g Fin.F1).
Proof.
  split.
  - intros strong. apply (theorem_22_refuted 1%nat 2%nat zero 1); [lia|lra|].
    split; intros _; [apply constant_is_affine|exact strong].
  - apply (theorem_22 1 2 (fun g => g Fin.F1) 1); [lia|lra|intros g eps ?; exists eps; auto|].
    split.
    + exists (fun _ => 1), zero. split; intros; evaluate; lra.
    + intros constant.
      generalize (f_equal (fun v => v Fin.F1) (constant (fun _ _ => 0) (fun _ _ => 1))). lra.
Qed.

(** Theorem 38. In the counterexample, (59) fails at the largest steps allowed, 1/(11t), and
    holds at half of those. The losses wave z are (1 ± sin θ)/2, and the two data sets are data
    and flipped. *)
Example both_sides_of_59 :
  let change gamma :=
    after_sgd (CWTM 5) gamma (fun i j => wave (data i j)) (fun i j => wave (flipped i j)) zero 1
      (fun x x' => Rabs (value (wave true) x - value (wave true) x')) in
  let bound := 2 * real_power (1 / 121) (2 / 3) * real_power 1 (1 / 3)
               / (INR 10 * real_power (sqrt (INR 11)) (2 / 3)) in
  3 / 1000 < bound < 4 / 1000 /\
  45 / 10000 < change (fun t => / (11 * INR t)) < 46 / 10000 /\
  0 < change (fun t => / (22 * INR t)) < 3 / 1000.
Proof.
  split; [apply printed_bound_between; auto using real_power_law|].
  split; [apply loss_gap_between|]. change (0 < loss_gap (fun t => / (22 * INR t)) < 3 / 1000).
  rewrite (one_step_gap _ (1 / 44)) by (simpl; lra).
  generalize (sin_between (1 / 44) ltac:(lra)). split_Rabs; lra.
Qed.

(** Assumption 4.1. The map x ↦ x fails it at p = 3/2, and meets its inequality at p = 2. *)
Example exponent_two :
  let meets p := forall x y : vec 1, x <> y ->
    gap (fun x => x) x y >= 1 * real_power (norm (x [-] y)) p in
  ~ meets (3 / 2) /\ meets 2.
Proof.
  split.
  - intros meets. apply (assumption_4_1_refuted _ real_power_law 1%nat (fun x => x)); [lia|].
    exists 1, (3 / 2). repeat split; lra || assumption.
  - intros x y differ. pose proof (norm_squared (x [-] y)) as square.
    assert (0 < norm2 (x [-] y)) by (apply Rnot_le_lt; now intros ?%norm2_sub_zero).
    destruct (power_root _ (norm (x [-] y)) 2 2 1 real_power_law);
      [now apply sqrt_lt_R0|simpl; lra|].
    unfold gap, norm2 in *. lra.
Qed.


(** * The definitions reject what they should *)

(** The matrix (−1) is not positive semidefinite. *)
Example negative_matrix :
  ~ symmetric_psd << << -1 >> >>.
Proof. intros [_ psd]. generalize (psd << 1 >>). evaluate. lra. Qed.

(** The map x ↦ −x is not monotone. *)
Example reversal :
  ~ monotone (fun x : vec 1 => -1 [*] x).
Proof. intros H. generalize (H << 1 >> zero). evaluate. lra. Qed.

(** The map x ↦ 2x has no modulus 3, and is not co-coercive or Lipschitz with the constant 1. *)
Example doubling :
  let G := fun x : vec 1 => 2 [*] x in
  ~ has_modulus 3 G /\ ~ cocoercive 1 G /\ ~ lipschitz 1 G.
Proof.
  repeat split; intros H; specialize (H << 1 >> zero).
  3: rewrite Rmult_1_l in H; apply sqrt_le_0 in H; [|apply norm2_nonneg..].
  all: revert H; evaluate; lra.
Qed.

(** The gradient of a constant function is not 1. *)
Example wrong_gradient :
  ~ is_gradient (fun _ : vec 1 => 0) (fun _ => << 1 >>).
Proof.
  intros H. destruct (H zero (/ 2)) as (radius & ? & close); [lra|].
  assert (size : norm << radius / 2 >> = radius / 2) by (apply sqrt_lem_1; evaluate; nra).
  specialize (close << radius / 2 >>). rewrite size in close.
  generalize (close ltac:(lra)). evaluate. split_Rabs; lra.
Qed.

(** The loss −‖x‖² is not convex. *)
Example cap :
  exists l : loss 1, (forall x, value l x = - norm2 x) /\ ~ convex l.
Proof.
  exists (bowl (-2)). split; [intros; rewrite bowl_value; lra|].
  intros H%definition_13. generalize (H << 1 >> zero). evaluate. lra.
Qed.

(** The loss ‖x‖² has the curvature 2. It is neither 3-strongly convex nor 1-smooth. *)
Example curvature_two :
  exists l : loss 1, (forall x, value l x = norm2 x) /\
    ~ strongly_convex 3 l /\ ~ smooth 1 l /\ ~ in_class 0 1 << l >>.
Proof.
  assert (steep : ~ smooth 1 (@bowl 1 2)).
  { intros H. generalize (smooth_slope _ _ zero << 1 >> H). evaluate. lra. }
  exists (bowl 2). repeat split; [intros; rewrite bowl_value; lra| |assumption|].
  - intros H. generalize (H zero << 1 >>). rewrite !bowl_value. evaluate. lra.
  - intros H. apply steep, (H Fin.F1).
Qed.

(** The loss (w₁ + w₂)²/2 is not separable. *)
Example coupled_loss :
  exists l : loss 2, value l = least_squares << 1, 1 >> 0 /\ ~ separable l.
Proof.
  exists (one_sample << 1, 1 >> 0). split; [reflexivity|]. intros H.
  generalize (separable_gradient _ << 0, 1 >> << 0, 0 >> Fin.F1 H eq_refl). evaluate. lra.
Qed.

(** The function x³ is not quadratic. *)
Example cubic :
  ~ is_quadratic (fun x : vec 1 => x Fin.F1 ^ 3).
Proof.
  intros (H & b & form). generalize (form << 1 >>) (form << -1 >>) (form << 2 >>).
  unfold times, dot. cbn. lra.
Qed.

(** The median in the plane is not positively affine, by Theorem 1 and Remark 34. *)
Example median_not_affine :
  ~ positively_affine (median 2).
Proof.
  intros affine. destruct remark_34 as (l1 & l2 & l3 & _ & _ & _ & class & negative).
  pose proof (proj2 (theorem_1 3 2 _ (le_n 2)) affine _ (fun i => proj1 (class i))) as safe.
  specialize (safe << 1/5, 1/5 >> zero). unfold median in safe. lra.
Qed.

(** On the line the median is always monotone, yet not affine. So Theorem 1 needs d > 1. *)
Example the_line_escapes :
  (forall l, (forall i, convex (l i)) -> monotone (operator (median 1) l)) /\
  ~ positively_affine (median 1).
Proof.
  split.
  - intros l is_convex. apply lemma_11_monotone; auto using separable_on_the_line.
  - intros (alpha & C & _ & form).
    pose proof (fun a b c => form << << a >>, << b >>, << c >> >> Fin.F1) as at_point.
    generalize (at_point 0 0 0) (at_point 1 0 0) (at_point 0 1 0) (at_point 1 1 0).
    unfold median. evaluate. lra.
Qed.

(** The rule F(g₁, g₂) = 2 g₁ fails five properties, and its second input controls nothing. *)
Example twice_the_first_input :
  let F : rule 2 1 := fun g => 2 [*] g Fin.F1 in
  ~ idempotent F /\ ~ permutation_invariant F /\ ~ translation_equivariant F /\
  ~ max_lipschitz 1 F /\ ~ least_constant 1 F /\ ~ controls F (Fin.FS Fin.F1).
Proof.
  intros F. pose proof (@f_equal _ _ (fun v : vec 1 => v Fin.F1)) as first.
  assert (fast : ~ max_lipschitz 1 F).
  { intros H. assert (E : norm (F (fun _ => << 1 >>) [-] F (fun _ => zero)) <= 1 * 1).
    { apply H; [lra|]. intros _. apply norm_le; evaluate; lra. }
    apply norm_le in E; [|lra]. revert E. unfold F. evaluate. lra. }
  repeat split; intros H; [| | |auto|apply fast, H|]; unfold F in H.
  - generalize (first _ _ (H << 1 >>)). evaluate. lra.
  - set (swap := << Fin.FS Fin.F1, Fin.F1 : index 2 >>).
    assert (injective : forall i j, swap i = swap j -> i = j)
      by (intros i j; each_index i; each_index j; easy).
    generalize (first _ _ (H swap injective << << 0 >>, << 1 >> >>)). evaluate. lra.
  - generalize (first _ _ (H (fun _ => zero) << 1 >>)). evaluate. lra.
  - destruct (H (fun _ => zero) << 1 >>) as [u E]. rewrite update_other in E by discriminate.
    generalize (first _ _ E). evaluate. lra.
Qed.

(** The mean is not robust: it is monotone at L/μ = 20, which is beyond the triangle bound. *)
Example mean_not_robust :
  ~ robust 1 (mean : rule 3 2).
Proof.
  intros is_robust. enough (20 <= (7 + 4 * sqrt 3) * 1)
    by (generalize (sqrt_sqrt 3 ltac:(lra)) (sqrt_pos 3); nra).
  apply (triangle_bound 3 2 1 mean); auto; [lra|]. intros l _ class.
  apply theorem_1; [lia|apply mean_is_affine; lia|].
  intros i. apply (strongly_convex_convex _ 1); [lra|apply class].
Qed.

(** From f = n/2 on no rule is robust, so the triangle bound says nothing there. *)
Example half_is_too_many (F : rule 4 2) :
  ~ robust 2 F.
Proof. apply nothing_is_robust; lia. Qed.

(** One input of three can force the mean, so it does not resist minorities. *)
Example mean_gives_way :
  ~ resists_minorities (mean : rule 3 2).
Proof.
  intros resists. destruct mean_can_be_steered as [i steers].
  destruct (resists (fun _ => zero) (i :: nil)) as [target out_of_reach]; [simpl; lia|].
  destruct (steers (fun _ => zero) target) as [u forced]. apply out_of_reach in forced; [easy|].
  intros j outside. rewrite update_other; [reflexivity|]. intros ->. apply outside. now left.
Qed.

(** The rule that returns its input fails (14) everywhere, and fails Assumption 1. *)
Example nothing_deflected g :
  let F : rule 1 2 := fun g => g Fin.F1 in
  ~ not_positively_affine_at F g /\ ~ assumption_1 1 F.
Proof.
  split.
  - intros (i & w & _ & outside). apply outside. exists 1. split; [lra|].
    replace i with (Fin.F1 : index 1) by (clear; now each_index i).
    rewrite update_same. pointwise. ring.
  - intros (h & i & _ & _ & separates).
    destruct (separates 1 Rlt_0_1) as (q & b & _ & _ & _ & _ & E).
    replace i with (Fin.F1 : index 1) in E by (clear; now each_index i).
    cbv zeta in E. rewrite !update_same in E. lra.
Qed.

(** The zero operator repels nothing. *)
Example standing_still :
  ~ repels_cone 0 (fun _ : vec 1 => zero) zero.
Proof.
  intros (c & width & unit & wide & repels). rewrite <- (norm_same c) in wide.
  generalize (repels c 1 1 unit wide Rlt_0_1 Rlt_0_1). cbv zeta.
  replace (step _ _ _) with (zero [+] 1 [*] c) by (unfold step; pointwise; ring). lra.
Qed.

(** The clipped mean is not affine, and a rule that jumps at 0 is not continuous. *)
Example bend_and_jump :
  ~ affine (fun g : index 2 -> vec 2 => clip 1 (mean g)) /\
  ~ continuous (fun (g : index 1 -> vec 1) k => if Rlt_dec 0 (g Fin.F1 k) then 1 else 0).
Proof.
  split; [apply clipped_not_affine|]. intros H.
  destruct (H (fun _ => zero) 1 Rlt_0_1) as (r & ? & close).
  specialize (close (fun _ _ => r / 2)). rewrite !norm_on_the_line in close.
  unfold sub, zero in close. destruct (Rlt_dec 0 (r / 2)), (Rlt_dec 0 0); try lra.
  lapply close; [|intros _]; split_Rabs; lra.
Qed.

(** The slope 1 is no subgradient of a constant, and x p is not xᵖ. *)
Example wrong_slope_and_power :
  ~ is_subgradient (fun _ : vec 1 => 0) (fun _ => << 1 >>) /\ ~ is_power Rmult.
Proof.
  split; intros H; [generalize (H zero << 1 >>); evaluate; lra|].
  generalize (H 0 0). rewrite !Rmult_0_r, exp_0. lra.
Qed.

(** The loss ‖x‖²/2 is not admissible, since its gradient is unbounded. So it has no neighbour. *)
Example unbounded_gradient l' :
  let l : losses 1 1 := fun _ => bowl 1 in
  ~ admissible 1 3 l /\ ~ neighbours 1 3 4 l l'.
Proof.
  intros l. assert (~ admissible 1 3 l); [|now split; [|intros []]]. intros H.
  generalize (proj2 (proj2 (H Fin.F1)) << 4 >>). rewrite norm_on_the_line.
  evaluate. split_Rabs; lra.
Qed.

(** A supremum has one value. For the mean above, S is not 3, Stab is not 11, and 𝓘 is not −1. *)
Example wrong_suprema :
  let F : rule 2 2 := mean in
  ~ sensitivity 3 4 F 3 /\ ~ stability 1 3 4 1 zero 5 F 11 /\ ~ expansivity 1 3 4 1 zero 5 F (-1).
Proof.
  destruct equal_and_larger as (_ & ten & _). repeat split; intros H.
  - generalize (is_lub_u _ _ _ H mean_sensitivity). lra.
  - generalize (is_lub_u _ _ _ H ten). lra.
  - destruct mean_within_theorem_6 as (I & Stab & of_I & of_Stab & ?).
    generalize (is_lub_u _ _ _ H of_I) (is_lub_u _ _ _ ten of_Stab). lra.
Qed.

(** Without 2f < n the trimmed mean divides by 0 and is silently 0. Hence that hypothesis. *)
Example nothing_left_to_average (x : vec 2) :
  TM 1 x = 0.
Proof. unfold TM. simpl. unfold Rdiv. apply Rmult_0_l. Qed.
