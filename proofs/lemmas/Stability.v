(* Theorem 6, and Corollaries 7 and 9 as we repair them. *)
From Companion Require Export Extensions.

(** * Corollary 7 *)

Lemma nonexpansive_iff {d} gamma (G : vec d -> vec d) : 0 < gamma ->
  lipschitz 1 (step gamma G) <-> forall x y, gamma * norm2 (G x [-] G y) <= 2 * gap G x y.
Proof.
  intros positive. unfold lipschitz.
  split; intros H x y; generalize (H x y);
    rewrite Rmult_1_l, norm_le, norm_squared by apply norm_nonneg; unfold step, gap; expand; nra.
Qed.

Section NeverExpands.
  Context {n d : nat} (F : rule n d) (gamma L : R) (smoothness : 0 < L) (positive : 0 < gamma).

  Definition never_expands := forall l : losses n d,
    (forall i, convex (l i) /\ smooth L (l i)) -> lipschitz 1 (step gamma (operator F l)).

  Definition within_limit := exists (alpha : index n -> R) (C : vec d),
    (forall i, 0 <= alpha i) /\ gamma * L * sum alpha <= 2 /\
    forall g k, F g k = sum (fun i => alpha i * g i k) + C k.

  Lemma limit_suffices : within_limit -> never_expands.
  Proof.
    intros (alpha & C & nonneg & limit & form) l class. apply nonexpansive_iff; [assumption|].
    intros x y. set (D := operator F l x [-] operator F l y). set (s := gamma * L / 2).
    assert (termwise : sum (fun i => 2 * s * (alpha i * dot D (grad (l i) x [-] grad (l i) y)))
      <= sum (fun i => s * s * norm2 D * alpha i + L * (alpha i * gap (grad (l i)) x y))).
    { apply sum_le. intros i.
      pose proof (smooth_cocoercive (l i) L smoothness (proj1 (class i)) (proj2 (class i)) x y)
        as each.
      set (e := grad (l i) x [-] grad (l i) y) in *. clearbody D e s.
      enough (2 * s * dot D e <= s * s * norm2 D + L * gap (grad (l i)) x y)
        by (generalize (nonneg i); nra).
      generalize each (norm2_nonneg (s [*] D [-] e)). expand. lra. }
    unfold gap in termwise.
    rewrite sum_add, !sum_scale, <- !(affine_dot F alpha C) in termwise by assumption.
    change (2 * s * norm2 D <= s * s * norm2 D * sum alpha + L * gap (operator F l) x y)
      in termwise.
    assert (0 <= s * norm2 D) by (apply Rmult_le_pos; [unfold s; nra|apply norm2_nonneg]).
    assert (s * sum alpha <= 1) by (unfold s; lra).
    assert (s * norm2 D * (s * sum alpha) <= s * norm2 D) by nra.
    apply (Rmult_le_reg_l L); [assumption|]. unfold s in *. lra.
  Qed.

  Lemma never_expands_iff : (1 < d)%nat -> never_expands <-> within_limit.
  Proof.
    intros plane. split; [intros always|apply limit_suffices].
    pose proof (fun l class => proj1 (nonexpansive_iff _ _ positive) (always l class)) as bound.
    destruct (monotone_on_smooth_affine F L plane smoothness) as (alpha & C & nonneg & form).
    { intros l class x y.
      generalize (bound l class x y) (norm2_nonneg (operator F l x [-] operator F l y)). nra. }
    exists alpha, C. repeat split; auto.
    (* On n copies of L |x|^2 / 2, the operator multiplies distances by L times the weights. *)
    destruct (orthonormal_pair plane) as (u & _ & unit & _).
    generalize (bound (fun _ => bowl L) (fun _ => proj2 (bowl_class L ltac:(lra))) u zero).
    unfold gap. rewrite (bowls_move F alpha C), (Rmult_assoc gamma) by assumption.
    assert (0 <= L * sum alpha) by (generalize (sum_nonneg alpha nonneg); nra).
    generalize dependent (L * sum alpha). intros s ?. expand. rewrite unit. intros ?.
    destruct (Req_dec s 0) as [->|]; [lra|]. apply (Rmult_le_reg_r s); lra.
  Qed.
End NeverExpands.

Lemma sum_of_three_expands :
  let F : rule 3 2 := fun g k => sum (fun i => g i k) in
  ~ ((1 < 2)%nat -> 0 < 1 -> 0 < 1 <= 1 / 1 -> never_expands F 1 1 <-> positively_affine F).
Proof.
  intros F claim. assert (within_limit F 1 1) as (alpha & C & _ & limit & form).
  { apply never_expands_iff, claim; try (lia || lra).
    exists (fun _ => 1), zero. split; intros; evaluate; lra. }
  generalize limit (form (fun _ _ => 0) Fin.F1) (form (fun _ _ => 1) Fin.F1). cbn. lra.
Qed.

(** * Linear losses *)

Definition linear_losses {n d} (g : index n -> vec d) : losses n d :=
  fun i => quadratic 0 0 zero (g i).

Lemma linear_grad {n d} (g : index n -> vec d) i x : grad (linear_losses g i) x = g i.
Proof. simpl. pointwise. ring. Qed.

Lemma linear_neighbours {n d} L C rho (g : index n -> vec d) i u :
  0 <= L -> (forall j, norm (g j) <= C) -> norm u <= C -> norm (g i [-] u) <= rho ->
  neighbours L C rho (linear_losses g) (linear_losses (update g i u)).
Proof.
  intros smoothness short short' close.
  assert (ok : forall h : index n -> vec d,
    (forall j, norm (h j) <= C) -> admissible L C (linear_losses h)).
  { intros h ? j. destruct (@quadratic_class d 0 0 zero (h j) L); try lra.
    repeat split; [now apply convex_iff_tangents|assumption|]. intros. now rewrite linear_grad. }
  split; [now apply ok|]. split.
  - apply ok. intros j. unfold update. now destruct (Fin.eq_dec j i).
  - exists i. split; [intros; unfold linear_losses; now rewrite update_other|].
    intros x. now rewrite !linear_grad, update_same.
Qed.

Lemma linear_run {n d} (F : rule n d) gamma start g T :
  run gamma (operator F (linear_losses g)) start T = start [-] (gamma * INR T) [*] F g.
Proof.
  induction T as [|t IH]; [simpl; pointwise; ring|]. rewrite S_INR. cbn [run]. unfold step.
  replace (operator F (linear_losses g) (run _ _ _ _)) with (F g); [rewrite IH; pointwise; ring|].
  unfold operator. f_equal. extensionality i. now rewrite linear_grad.
Qed.

(* Outputs no longer than M keep two runs within 2 M gamma T. *)
Lemma bounded_runs {d} gamma (G G' : vec d -> vec d) start M T : 0 <= gamma ->
  (forall x y, norm (G x [-] G' y) <= M) ->
  norm (run gamma G start T [-] run gamma G' start T) <= gamma * INR T * M.
Proof.
  intros nonneg apart. induction T as [|t IH]; [simpl; rewrite norm_same; lra|].
  rewrite S_INR. cbn [run]. set (x := run _ G _ t) in *. set (y := run _ G' _ t) in *.
  replace (step _ G x [-] step _ G' y) with (x [-] y [+] gamma [*] (G' y [-] G x))
    by (unfold step; pointwise; ring).
  eapply Rle_trans; [apply triangle|].
  rewrite norm_scale, Rabs_pos_eq, (norm_flip (G' y)) by assumption. generalize (apart x y). nra.
Qed.

(** * Theorem 6 *)

Section Stability.
  Context {n d : nat} (F : rule n d) (L C rho gamma : R) (start : vec d) (T : nat) (S : R).
  Hypothesis (smoothness : 0 < L) (positive : 0 < gamma) (sensitive : sensitivity C rho F S).

  Let distance t l l' :=
    norm (run gamma (operator F l) start t [-] run gamma (operator F l') start t).
  Let total t l l' := expansion gamma (operator F l) (operator F l') start t.

  Lemma one_input g i u : (forall j, norm (g j) <= C) -> norm u <= C -> norm (g i [-] u) <= rho ->
    norm (F g [-] F (update g i u)) <= S.
  Proof. intros. apply sensitive. now exists g, i, u. Qed.

  (* Inequalities (37) and (38). *)
  Lemma drift l l' : neighbours L C rho l l' ->
    - (gamma * INR T * S) <= distance T l l' - total T l l' <= gamma * INR T * S.
  Proof.
    intros (ok & ok' & i & same & close). unfold distance, total.
    induction T as [|t IH]; [simpl; rewrite norm_same; lra|].
    rewrite S_INR. cbn [run expansion]. set (y := run gamma (operator F l') start t) in *.
    set (a := step gamma (operator F l) (run _ _ _ t)).
    set (b := step gamma (operator F l) y). set (c := step gamma (operator F l') y).
    assert (one : norm (c [-] b) <= gamma * S).
    { replace (c [-] b) with (gamma [*] (operator F l y [-] operator F l' y))
        by (unfold b, c, step; pointwise; ring).
      rewrite norm_scale, Rabs_pos_eq by lra. apply Rmult_le_compat_l; [lra|]. unfold operator.
      replace (fun j => grad (l' j) y) with (update (fun j => grad (l j) y) i (grad (l' i) y)).
      - apply one_input; [intros; apply ok|apply ok'|apply close].
      - extensionality j. unfold update.
        destruct (Fin.eq_dec j i) as [->|]; [reflexivity|now rewrite same]. }
    generalize (triangle_via a b c) (triangle_via a c b) (norm_flip b c). lra.
  Qed.

  (* Inequality (40), from linear losses. *)
  Lemma drift_attained bound : (0 < T)%nat ->
    (forall l l', neighbours L C rho l l' -> distance T l l' <= bound) ->
    gamma * INR T * S <= bound.
  Proof.
    intros steps%lt_0_INR above. assert (time : 0 < gamma * INR T) by nra.
    set (most := bound / (gamma * INR T)).
    assert (bound = gamma * INR T * most) as E by (unfold most; field; lra).
    clearbody most. subst bound.
    apply Rmult_le_compat_l; [lra|]. apply sensitive. intros s (g & i & u & ? & ? & ? & ->).
    apply (Rmult_le_reg_l _ _ _ time).
    eapply Rle_trans; [|apply (above (linear_losses g) (linear_losses (update g i u)))].
    - unfold distance. rewrite !linear_run, norm_flip.
      rewrite <- (Rabs_pos_eq (gamma * INR T)) at 1 by lra.
      rewrite <- norm_scale. right. f_equal. pointwise. ring.
    - apply linear_neighbours; auto; lra.
  Qed.

  Lemma three_bounds I Stab : (0 < T)%nat ->
    expansivity L C rho gamma start T F I -> stability L C rho gamma start T F Stab ->
    Stab <= gamma * INR T * S + I /\ I - gamma * INR T * S <= Stab /\ gamma * INR T * S <= Stab.
  Proof.
    intros steps [I_above I_least] [above least].
    assert (farthest : forall l l', neighbours L C rho l l' -> distance T l l' <= Stab)
      by (intros l l' ?; apply above; now exists l, l').
    split; [|split; [|now apply drift_attained]].
    - apply least. intros s (l & l' & near & ->).
      assert (total T l l' <= I) by (apply I_above; now exists l, l').
      generalize (drift l l' near). unfold distance. lra.
    - enough (I <= Stab + gamma * INR T * S) by lra. apply I_least. intros s (l & l' & near & ->).
      generalize (drift l l' near) (farthest l l' near). unfold total. lra.
  Qed.

  (* A rule that never expands has the drift alone. *)
  Lemma stability_without_expansion : (0 < T)%nat -> never_expands F gamma L ->
    stability L C rho gamma start T F (gamma * INR T * S).
  Proof.
    intros steps never. split.
    - intros s (l & l' & near & ->).
      enough (total T l l' <= 0) by (generalize (drift l l' near); unfold distance; lra).
      assert (class : forall i, convex (l i) /\ smooth L (l i)) by (split; apply near).
      unfold total. clear steps. induction T as [|t IH]; simpl; [lra|].
      generalize (never l class (run gamma (operator F l) start t)
        (run gamma (operator F l') start t)). lra.
    - intros bound above. apply drift_attained; [assumption|].
      intros l l' ?. apply above. now exists l, l'.
  Qed.

  (** A finite sensitivity makes the other two suprema finite. *)

  Hypothesis (inputs : (0 < n)%nat) (radius : 0 < C) (reach : 0 < rho).

  Let origin_short : norm (@zero d) <= C.
  Proof. apply norm_le; expand; nra. Qed.

  (* Move the inputs one at a time. *)
  Lemma all_inputs g h :
    (forall j, norm (g j) <= C /\ norm (h j) <= C /\ norm (g j [-] h j) <= rho) ->
    norm (F g [-] F h) <= INR n * S.
  Proof.
    intros close.
    assert (walk : forall moved, exists z,
      (forall j, z j = g j \/ z j = h j) /\ (forall j, In j moved -> z j = h j) /\
      norm (F g [-] F z) <= INR (length moved) * S).
    { induction moved as [|i moved (z & between & done & near)].
      - exists g. simpl. rewrite norm_same. repeat split; [auto|easy|lra].
      - exists (update z i (h i)). cbn [length]. rewrite S_INR. split; [|split].
        + intros j. unfold update. destruct (Fin.eq_dec j i) as [->|]; auto.
        + intros j member. unfold update. destruct (Fin.eq_dec j i), member; auto; congruence.
        + enough (norm (F z [-] F (update z i (h i))) <= S)
            by (generalize (triangle_via (F g) (F z) (F (update z i (h i)))); lra).
          apply one_input; [intros j; destruct (between j) as [-> | ->]| |]; try apply close.
          destruct (between i) as [-> | ->]; [apply close|rewrite norm_same; lra]. }
    destruct (all_indices n) as (every & size & complete), (walk every) as (z & _ & done & near).
    replace h with z by (extensionality j; auto). now rewrite size in near.
  Qed.

  (* Walk from the origin to g, in N moves that are each shorter than rho. *)
  Lemma outputs_bounded :
    exists M, forall g, (forall j, norm (g j) <= C) -> norm (F g [-] F (fun _ => zero)) <= M.
  Proof.
    destruct (many_steps rho C reach) as [N enough]. exists (INR N * (INR n * S)). intros g short.
    assert (0 < INR N) by nra. set (t := / INR N).
    assert (0 < t /\ INR N * t = 1) as [? whole]
      by (split; [apply Rinv_0_lt_compat|apply Rinv_r]; lra). clearbody t.
    assert (walk : forall k, (k <= N)%nat ->
      norm (F (fun j => (INR k * t) [*] g j) [-] F (fun _ => zero)) <= INR k * (INR n * S)).
    { induction k as [|k IH]; intros within.
      - replace (fun j => _ [*] g j) with (fun _ : index n => @zero d)
          by (extensionality j; simpl; pointwise; ring).
        rewrite norm_same. simpl. lra.
      - specialize (IH ltac:(lia)). apply le_INR in within. rewrite S_INR in *.
        eapply Rle_trans; [apply (triangle_via _ (F (fun j => (INR k * t) [*] g j)))|].
        rewrite (Rmult_plus_distr_r _ _ (INR n * S)), Rmult_1_l, (Rplus_comm (INR k * _)).
        apply Rplus_le_compat; [|assumption]. apply all_inputs. intros j.
        replace (_ [*] g j [-] _) with (t [*] g j) by (pointwise; ring).
        pose proof (pos_INR k). assert (0 <= INR k * t /\ (INR k + 1) * t <= 1) by nra.
        assert (t * C <= rho) by nra. rewrite !norm_scale, !Rabs_pos_eq by lra.
        generalize (short j) (norm_nonneg (g j)). repeat split; nra. }
    specialize (walk N (le_n N)). rewrite whole in walk.
    replace g with (fun j => 1 [*] g j) by (extensionality j; pointwise; ring). exact walk.
  Qed.

  Lemma suprema_exist : exists I Stab,
    expansivity L C rho gamma start T F I /\ stability L C rho gamma start T F Stab.
  Proof.
    destruct outputs_bounded as [M bounded].
    assert (finite : forall l l', neighbours L C rho l l' ->
      distance T l l' <= gamma * INR T * (M + M)).
    { intros l l' (ok & ok' & _). apply bounded_runs; [lra|]. intros x y.
      eapply Rle_trans; [apply (triangle_via _ (F (fun _ => zero)))|].
      rewrite (norm_flip (F _)).
      apply Rplus_le_compat; apply bounded; intros; [apply ok|apply ok']. }
    assert (exists l l' : losses n d, neighbours L C rho l l') as (l0 & l0' & some).
    { do 2 eexists. apply (linear_neighbours L C rho (fun _ => zero) (Fin.of_nat_lt inputs) zero);
        auto; rewrite ?norm_same; lra. }
    assert (exists I, expansivity L C rho gamma start T F I) as [I ?].
    { eexists. refine (proj2_sig (completeness _ _ _)); [|now exists (total T l0 l0'), l0, l0'].
      exists (gamma * INR T * (M + M) + gamma * INR T * S). intros s (l & l' & near & ->).
      generalize (drift l l' near) (finite l l' near). unfold total. lra. }
    exists I. eexists. split; [assumption|].
    refine (proj2_sig (completeness _ _ _)); [|now exists (distance T l0 l0'), l0, l0'].
    eexists. intros s (l & l' & near & ->). now apply finite.
  Qed.
End Stability.

Lemma both_bounds {n d} (F : rule n d) L C rho gamma start T S :
  (0 < n)%nat -> (0 < T)%nat -> 0 < L -> 0 < C -> 0 < rho -> 0 < gamma -> sensitivity C rho F S ->
  exists I Stab,
    expansivity L C rho gamma start T F I /\ stability L C rho gamma start T F Stab /\
    (gamma * INR T * S + I) / 3 <= Stab <= gamma * INR T * S + I.
Proof.
  intros. destruct (suprema_exist F L C rho gamma start T S) as (I & Stab & ? & ?); auto.
  exists I, Stab. do 2 (split; [assumption|]).
  edestruct (three_bounds F L C rho gamma start T S); eauto. lra.
Qed.

(** * Corollary 9 *)

Lemma never_more_stable {n d} (F Aff : rule n d) L C rho gamma start T S S_Aff I Stab :
  0 < L -> 0 < gamma -> (0 < T)%nat -> never_expands Aff gamma L ->
  sensitivity C rho Aff S_Aff -> sensitivity C rho F S -> S_Aff <= S ->
  expansivity L C rho gamma start T F I -> stability L C rho gamma start T F Stab ->
  exists Stab_Aff, stability L C rho gamma start T Aff Stab_Aff /\ Stab >= Stab_Aff /\
    (S > S_Aff \/ I > 2 * gamma * INR T * S -> Stab > Stab_Aff).
Proof.
  intros ? ? steps. intros. exists (gamma * INR T * S_Aff).
  split; [now apply stability_without_expansion|].
  edestruct (three_bounds F L C rho gamma start T S); eauto.
  assert (0 < gamma * INR T) by (apply lt_0_INR in steps; nra). split; [|intros [|]]; nra.
Qed.
