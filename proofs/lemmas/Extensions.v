(* Theorems 19 and 22, and the degenerate cases of Theorem 22 and Corollary 12. *)
From Companion Require Export Impossibility Instances.
From Companion Require Import TrimmedMean.

Lemma bowl_class {d} c : 0 <= c ->
  strongly_convex c (@bowl d c) /\ convex (@bowl d c) /\ smooth c (@bowl d c).
Proof.
  intros nonneg. destruct (@quadratic_class d c 0 zero zero c); try lra.
  repeat split; [|apply (strongly_convex_convex _ c)|]; assumption.
Qed.

(* With no limit on smoothness, one gradient can move to u over any short step. *)
Lemma steep_losses {n d} mu (g : index n -> vec d) i u delta :
  0 <= mu -> 0 < dot (u [-] g i) delta ->
  exists l : losses n d,
    (forall j, strongly_convex mu (l j)) /\
    (fun j => grad (l j) zero) = g /\
    (fun j => grad (l j) delta) = (fun j => update g i u j [+] mu [*] delta).
Proof.
  intros nonneg acute. set (w j := update g i u j [-] g j).
  set (room := norm2 (u [-] g i) / dot (u [-] g i) delta).
  assert (exact : room * dot (u [-] g i) delta = norm2 (u [-] g i)) by (unfold room; field; lra).
  assert (0 <= room) by (generalize (norm2_nonneg (u [-] g i)); nra).
  assert (inside : forall j, norm2 (w j) <= (mu + room + 1 - mu) * dot (w j) delta).
  { intros j. unfold w, update. destruct (Fin.eq_dec j i) as [->|]; [|expand]; lra. }
  pose proof (fun j => witness_spec mu (mu + room + 1) _ _ (g j) ltac:(lra) (inside j)) as spec.
  exists (fun j => witness mu delta (w j) (g j)). split; [apply spec|].
  split; extensionality j; destruct (spec j) as (_ & at_0 & at_delta); [exact at_0|].
  rewrite at_delta. unfold w. pointwise. ring.
Qed.

Lemma bowls_move {n d} (F : rule n d) alpha C c x y :
  (forall g k, F g k = sum (fun i => alpha i * g i k) + C k) ->
  operator F (fun _ => bowl c) x [-] operator F (fun _ => bowl c) y
  = (c * sum alpha) [*] (x [-] y).
Proof.
  intros form. extensionality k. rewrite <- (dot_basis (_ [-] _)), dot_comm. unfold operator.
  rewrite (affine_dot F alpha C) by assumption.
  rewrite (sum_ext _ (fun i => c * (x k - y k) * alpha i)), sum_scale; [unfold scale, sub; ring|].
  intros i. rewrite dot_comm, dot_basis. simpl. unfold add, sub, scale. ring.
Qed.

Section Rule.
  Context {n d : nat} (F : rule n d) (plane : (1 < d)%nat).

  Lemma hypomonotone_iff_affine :
    (exists rho, 0 < rho /\
       forall l, (forall i, convex (l i)) -> has_modulus (- rho) (operator F l))
    <-> positively_affine F.
  Proof.
    split.
    - intros (rho & positive & always). apply aligned_affine; [|assumption].
      apply aligned_by_sides. intros g i u delta _ acute.
      apply le_by_epsilon. intros eps ?. pose proof (norm2_nonneg delta).
      (* Over the step t delta the gap is of order t, and the allowance of order t^2. *)
      set (t := eps / (rho * norm2 delta + 1)).
      assert (0 < t) by (apply Rdiv_lt_0_compat; nra).
      assert (t * (rho * norm2 delta + 1) = eps) by (unfold t; field; nra). clearbody t.
      destruct (steep_losses 0 g i u (t [*] delta)) as (l & class & at_0 & at_delta);
        [lra|rewrite dot_scale_r; nra|].
      replace (fun j => _ [+] _) with (update g i u) in at_delta
        by (extensionality j; pointwise; ring).
      generalize (always l (fun j => proj2 (convex_iff_tangents _) (class j)) (t [*] delta) zero).
      unfold gap, operator. rewrite at_0, at_delta. unfold norm2 in *.
      generalize (F (update g i u) [-] F g). intros D. expand. intros bound.
      apply (Rmult_le_reg_l t); nra.
    - intros is_affine. exists 1. split; [lra|]. intros l class x y.
      generalize (proj2 (monotone_iff_affine F plane) is_affine l class x y)
        (norm2_nonneg (x [-] y)). lra.
  Qed.

  Lemma monotone_on_strong_affine mu : 0 < mu -> continuous F ->
    (forall l, (forall i, strongly_convex mu (l i)) -> monotone (operator F l)) ->
    positively_affine F.
  Proof.
    intros positive is_continuous always. apply aligned_affine; [|assumption].
    apply aligned_by_sides. intros g i u delta _ acute.
    apply le_by_epsilon. intros eps ?. pose proof (norm_nonneg delta).
    set (slack := eps / (norm delta + 1)).
    assert (0 < slack) by (apply Rdiv_lt_0_compat; lra).
    assert (slack * (norm delta + 1) = eps) by (unfold slack; field; lra).
    destruct (is_continuous (update g i u) slack) as (radius & ? & close); [assumption|].
    (* Over the step t delta, the other gradients move by less than that radius. *)
    set (t := radius / (mu * (norm delta + 1))).
    assert (0 < t) by (apply Rdiv_lt_0_compat; nra).
    assert (t * (mu * (norm delta + 1)) = radius) by (unfold t; field; lra). clearbody t slack.
    destruct (steep_losses mu g i u (t [*] delta)) as (l & class & at_0 & at_delta);
      [lra|rewrite dot_scale_r; nra|].
    pose proof (always l class (t [*] delta) zero) as is_monotone.
    unfold gap, operator in is_monotone. rewrite at_0, at_delta in is_monotone.
    set (h := fun j => update g i u j [+] mu [*] (t [*] delta)) in *.
    assert (near : norm (F h [-] F (update g i u)) < slack).
    { apply close. intros j.
      replace (h j [-] _) with ((mu * t) [*] delta) by (unfold h; pointwise; ring).
      rewrite norm_scale, Rabs_pos_eq; nra. }
    assert (error : dot (F h [-] F (update g i u)) delta <= eps)
      by (generalize (cauchy_schwarz (F h [-] F (update g i u)) delta); nra).
    revert is_monotone error. expand. nra.
  Qed.

  Lemma one_modulus mu : 0 < mu -> positively_affine F /\ ~ (forall g h, F g = F h) ->
    exists m, 0 < m /\
      forall l, (forall i, strongly_convex mu (l i)) -> has_modulus m (operator F l).
  Proof.
    intros positive [(alpha & C & nonneg & form) varies]. exists (mu * sum alpha). split.
    - destruct (Rlt_le_dec 0 (sum alpha)); [nra|]. destruct varies. intros g h.
      extensionality k. rewrite !form. f_equal. apply sum_ext. intros i.
      replace (alpha i) with 0 by (generalize (term_le_sum alpha i nonneg) (nonneg i); lra). ring.
    - intros l class x y. unfold gap, operator. rewrite (affine_dot F alpha C) by assumption.
      replace (mu * _ * _) with (mu * norm2 (x [-] y) * sum alpha) by ring.
      rewrite <- sum_scale. apply sum_le. intros i. rewrite Rmult_comm.
      apply Rmult_le_compat_l; [apply nonneg|].
      generalize (class i x y) (class i y x). expand. lra.
  Qed.

  Lemma strongly_monotone_iff_affine mu : 0 < mu -> continuous F ->
    (forall l, (forall i, strongly_convex mu (l i)) ->
       exists m, 0 < m /\ has_modulus m (operator F l))
    <-> positively_affine F /\ ~ (forall g h, F g = F h).
  Proof.
    intros positive is_continuous. split.
    - intros always. split.
      + apply (monotone_on_strong_affine mu); auto. intros l class x y.
        destruct (always l class) as (m & ? & bound).
        generalize (bound x y) (norm2_nonneg (x [-] y)). nra.
      + intros constant. destruct (always (fun _ => bowl mu)) as (m & ? & bound).
        { intros _. apply bowl_class. lra. }
        destruct (orthonormal_pair plane) as (u & _ & unit & _). generalize (bound u zero).
        unfold gap, operator. rewrite (constant _ (fun _ => grad (bowl mu) zero)).
        generalize (F (fun _ => grad (bowl mu) zero)). intros v. expand. rewrite unit. lra.
    - intros (m & ? & bound)%(one_modulus mu positive) l class. eauto.
  Qed.
End Rule.

(** * Constant rules, and the line *)

Lemma constant_is_affine {n d} (v : vec d) : positively_affine (fun _ : index n -> vec d => v).
Proof. exists (fun _ => 0), v. split; intros; [|rewrite sum_scale]; lra. Qed.

Lemma constant_is_continuous {n d} (v : vec d) : continuous (fun _ : index n -> vec d => v).
Proof. intros g eps ?. exists 1. split; intros; [|rewrite norm_same]; lra. Qed.

Lemma constant_not_strongly_monotone n d (v : vec d) mu : (1 < d)%nat -> 0 < mu ->
  let F : rule n d := fun _ => v in
  ~ ((1 < d)%nat -> 0 < mu -> continuous F ->
     (forall l, (forall i, strongly_convex mu (l i)) ->
        exists m, 0 < m /\ has_modulus m (operator F l))
     <-> positively_affine F).
Proof.
  intros plane positive F claim. pose proof (constant_is_continuous v : continuous F) as steady.
  apply (strongly_monotone_iff_affine F plane mu positive steady); [|reflexivity].
  apply claim; auto. apply constant_is_affine.
Qed.

Lemma constant_resists {n d} (v : vec d) : (0 < d)%nat ->
  resists_minorities (fun _ : index n -> vec d => v).
Proof.
  intros line g minority _. exists (fun k => v k + 1). intros h _ E.
  generalize (f_equal (fun w => w (Fin.of_nat_lt line)) E). lra.
Qed.

Lemma separable_on_the_line (l : loss 1) : separable l.
Proof.
  exists (fun _ t => value l (fun _ => t)). intros x. simpl. rewrite Rplus_0_r.
  f_equal. extensionality k. now each_index k.
Qed.

(* One input of three cannot take the median above the largest of the original values. *)
Lemma median_resists : resists_minorities (CWTM 1 : rule 3 1).
Proof.
  intros g minority few. destruct (largest_entry (fun i => g i Fin.F1)) as [top largest]; [lia|].
  set (M := g top Fin.F1) in *. exists (fun _ => M + 1). intros h same E.
  apply (f_equal (fun v => v Fin.F1)) in E. unfold CWTM in E.
  set (raised i := if in_dec Fin.eq_dec i minority then h i Fin.F1 else M).
  assert (TM 1 raised = M).
  { apply (@TM_follows 3 1 ltac:(lia) raised M minority); [lia|].
    intros i ?. unfold raised. now destruct (in_dec _ _ _). }
  enough (TM 1 (fun i => h i Fin.F1) - TM 1 raised <= 0) by lra.
  apply TM_shift_le; [lia|]. intros i. unfold raised. destruct (in_dec _ _ _); [lra|].
  rewrite same by assumption. generalize (largest i). lra.
Qed.

Definition robust_and_safe {n d} (F : rule n d) :=
  resists_minorities F /\
  (forall l, (forall i, convex (l i)) -> monotone (operator F l)) /\
  (forall L l, 0 < L -> (forall i, convex (l i) /\ smooth L (l i)) -> cocoercive L (operator F l)).

Lemma two_robust_rules :
  robust_and_safe ((fun _ => zero) : rule 3 2) /\ robust_and_safe (CWTM 1 : rule 3 1).
Proof.
  repeat split.
  - apply constant_resists. lia.
  - intros l _ x y. unfold gap, operator. expand. lra.
  - intros L l _ _ x y. unfold gap, operator. expand. lra.
  - apply median_resists.
  - intros l class. apply separable_monotone; auto using separable_on_the_line.
  - intros L l ? class. apply separable_cocoercive; auto using separable_on_the_line.
Qed.
