(* Theorems 1 and 3, Corollary 12 and Lemma 26. *)
From Companion Require Export Losses.

(* If b is on the right side of every half-space that holds a, it is in cone(a). *)
Lemma in_cone {d} (a b : vec d) : 0 < norm2 a ->
  (forall delta, 0 < dot a delta -> 0 <= dot b delta) ->
  exists lambda, 0 <= lambda /\ b = lambda [*] a.
Proof.
  intros nonzero sides. set (lambda := dot b a / norm2 a).
  assert (projection : dot b a = lambda * norm2 a) by (unfold lambda; field; lra).
  assert (0 <= lambda) by (generalize (sides a nonzero); nra).
  exists lambda. split; [assumption|].
  apply norm2_sub_zero, le_by_epsilon. intros eps positive.
  set (t := eps / (dot b a + 1)).
  assert (0 < t) by (apply Rdiv_lt_0_compat; nra).
  assert (small : t * (dot b a + 1) = eps) by (unfold t; field; nra).
  (* Test a direction just inside the half-space, against the part of b across a. *)
  generalize (sides (t [*] a [-] (b [-] lambda [*] a))). clearbody t lambda.
  revert small projection nonzero. expand. intros small projection nonzero.
  rewrite projection in *. nra.
Qed.

Section Rule.
  Context {n d : nat} (F : rule n d).

  Definition monotone_on_smooth L :=
    forall l, (forall i, convex (l i) /\ smooth L (l i)) -> monotone (operator F l).

  Definition aligned := forall g i u,
    exists lambda, 0 <= lambda /\ F (update g i u) [-] F g = lambda [*] (u [-] g i).

  Lemma aligned_by_sides :
    (forall g i u delta,
       0 < norm2 (u [-] g i) -> 0 < dot (u [-] g i) delta ->
       0 <= dot (F (update g i u) [-] F g) delta) ->
    aligned.
  Proof.
    intros sides g i u.
    destruct (Rle_lt_dec (norm2 (u [-] g i)) 0) as [->%norm2_sub_zero|moved].
    - exists 0. split; [lra|]. rewrite update_self. pointwise. ring.
    - apply in_cone; auto.
  Qed.

  (* Step 1. *)
  Lemma monotone_aligned L : 0 < L -> monotone_on_smooth L -> aligned.
  Proof.
    intros positive always. apply aligned_by_sides. intros g i u delta moved acute.
    (* Stretch delta until the witness is L-smooth. *)
    set (M := norm2 (u [-] g i) / (L * dot (u [-] g i) delta)).
    assert (0 < M) by (apply Rdiv_lt_0_compat; nra).
    set (w j := update g i u j [-] g j).
    assert (inside : forall j, norm2 (w j) <= (L - 0) * dot (w j) (M [*] delta)).
    { intros j. unfold w, update. destruct (Fin.eq_dec j i) as [->|]; [|expand; lra].
      rewrite dot_scale_r. right. unfold M. field. lra. }
    set (l j := witness 0 (M [*] delta) (w j) (g j)).
    pose proof (fun j => witness_spec 0 L _ _ (g j) ltac:(lra) (inside j)) as spec.
    assert (is_monotone : monotone (operator F l)).
    { apply always. intros j. rewrite convex_iff_tangents. apply spec. }
    specialize (is_monotone (M [*] delta) zero). unfold gap, operator in is_monotone.
    replace (fun j => grad (l j) zero) with g in is_monotone
      by (extensionality j; symmetry; apply spec).
    replace (fun j => grad (l j) (M [*] delta)) with (update g i u) in is_monotone.
    - revert is_monotone. expand. nra.
    - extensionality j. destruct (spec j) as (_ & _ & E). unfold l. rewrite E. unfold w.
      pointwise. ring.
  Qed.

  (* Steps 2 and 3, by coordinates: no linear independence is needed. *)
  Section Aligned.
    Hypothesis (is_aligned : aligned).

    Lemma aligned_at g i u : exists lambda, 0 <= lambda /\
      forall k, F (update g i u) k - F g k = lambda * (u k - g i k).
    Proof.
      destruct (is_aligned g i u) as (lambda & ? & E). exists lambda. split; [assumption|].
      intros k. exact (f_equal (fun v => v k) E).
    Qed.

    Lemma coordinatewise g h k : (forall i, g i k = h i k) -> F g k = F h k.
    Proof.
      intros same.
      apply (one_at_a_time (fun z => (forall i, z i k = h i k) /\ F g k = F z k) g h); [auto|].
      intros z i [agree E]. split.
      - intros j. unfold update. destruct (Fin.eq_dec j i); [congruence|auto].
      - destruct (aligned_at z i (h i)) as (lambda & _ & move).
        specialize (move k). rewrite agree in move. lra.
    Qed.

    Let origin : index n -> vec d := fun _ => zero.
    Let weight i k := F (update origin i (fun _ => 1)) k - F origin k.

    Lemma weight_constant i k k' : 0 <= weight i k /\ weight i k = weight i k'.
    Proof.
      destruct (aligned_at origin i (fun _ => 1)) as (lambda & ? & E).
      unfold weight. rewrite !E. unfold origin, zero. lra.
    Qed.

    (* Make the given move in coordinate k and the unit move in a second coordinate
       k', at once. One factor serves both, so it is the weight. Only here is d > 1 used. *)
    Lemma slope_is_weight g i u k : (1 < d)%nat ->
      F (update g i u) k - F g k = weight i k * (u k - g i k).
    Proof.
      intros plane. destruct (another_index k plane) as [k' differ].
      set (h j := update (g j) k' 0). set (v := update u k' 1).
      destruct (aligned_at h i v) as (lambda & _ & E).
      rewrite (coordinatewise g h k), (coordinatewise (update g i u) (update h i v) k), E.
      2: { intros j. unfold update at 1 2.
           destruct (Fin.eq_dec j i); symmetry; apply update_other; auto. }
      2: { intros j. symmetry. apply update_other. auto. }
      rewrite (proj2 (weight_constant i k k')). unfold weight.
      rewrite (coordinatewise origin h k'),
        (coordinatewise (update origin i _) (update h i v) k'), E.
      2: { intros j. unfold update at 1 2. destruct (Fin.eq_dec j i); symmetry; apply update_same. }
      2: { intros j. symmetry. apply update_same. }
      unfold h, v. rewrite !update_same, !update_other by auto. ring.
    Qed.

    Lemma aligned_affine : (1 < d)%nat -> positively_affine F.
    Proof.
      intros plane. set (k0 := Fin.of_nat_lt plane).
      exists (fun i => weight i k0), (F origin).
      split; [intros i; apply (weight_constant i k0 k0)|].
      intros g k. pattern g. apply (one_at_a_time _ origin g).
      - rewrite (sum_ext _ (fun _ => 0)), sum_const; [ring|]. intros i. apply Rmult_0_r.
      - intros z i IH. rewrite (sum_update (fun j (v : vec d) => weight j k0 * v k)).
        generalize (slope_is_weight z i (g i) k plane).
        rewrite (proj2 (weight_constant i k k0)). lra.
    Qed.
  End Aligned.

  (* The hard direction of both theorems, from a hypothesis weaker than either. *)
  Lemma monotone_on_smooth_affine L :
    (1 < d)%nat -> 0 < L -> monotone_on_smooth L -> positively_affine F.
  Proof. eauto using aligned_affine, monotone_aligned. Qed.

  Lemma affine_dot alpha C g h v :
    (forall g k, F g k = sum (fun i => alpha i * g i k) + C k) ->
    dot v (F g [-] F h) = sum (fun i => alpha i * dot v (g i [-] h i)).
  Proof.
    intros form. unfold dot, sub. symmetry.
    erewrite sum_ext by (intros; symmetry; apply sum_scale).
    rewrite sum_swap. apply sum_ext. intros k.
    rewrite !form. replace (_ + C k - _) with (sum (fun i => alpha i * g i k - alpha i * h i k))
      by (rewrite sum_sub; ring).
    rewrite <- sum_scale. apply sum_ext. intros. ring.
  Qed.

  Lemma monotone_iff_affine : (1 < d)%nat ->
    (forall l, (forall i, convex (l i)) -> monotone (operator F l)) <-> positively_affine F.
  Proof.
    intros plane. split.
    - intros always. apply (monotone_on_smooth_affine 1 plane Rlt_0_1).
      intros l class. apply always, class.
    - intros (alpha & C & nonneg & form) l is_convex x y.
      unfold gap, operator. rewrite (affine_dot alpha C) by assumption.
      apply sum_nonneg. intros i. apply Rmult_le_pos; [apply nonneg|now apply convex_monotone].
  Qed.

  (* One constant, above L times the sum of the weights, serves every family. *)
  Lemma affine_cocoercive L : 0 < L -> positively_affine F ->
    exists K, 0 < K /\
      forall l, (forall i, convex (l i) /\ smooth L (l i)) -> cocoercive K (operator F l).
  Proof.
    intros positive (alpha & C & nonneg & form). pose proof (sum_nonneg alpha nonneg).
    set (A := sum alpha + 1). exists (L * A). split; [unfold A; nra|]. intros l class x y.
    set (D := operator F l x [-] operator F l y).
    assert (termwise : sum (fun i => 2 * A * (alpha i * dot D (grad (l i) x [-] grad (l i) y)))
      <= sum (fun i => norm2 D * alpha i + A * A * L * (alpha i * gap (grad (l i)) x y))).
    { apply sum_le. intros i.
      pose proof (smooth_cocoercive (l i) L positive (proj1 (class i)) (proj2 (class i)) x y)
        as each.
      set (e := grad (l i) x [-] grad (l i) y) in *. clearbody D e.
      enough (2 * A * dot D e <= norm2 D + A * A * L * gap (grad (l i)) x y)
        by (generalize (nonneg i); nra).
      assert (0 <= A * A) by nra. generalize each (norm2_nonneg (D [-] A [*] e)). expand. nra. }
    unfold gap in termwise. rewrite sum_add, !sum_scale, <- !(affine_dot alpha C) in termwise
      by assumption.
    change (2 * A * norm2 D <= norm2 D * sum alpha + A * A * L * gap (operator F l) x y)
      in termwise.
    apply (Rmult_le_reg_l A); [unfold A; lra|]. generalize (norm2_nonneg D). unfold A in *. lra.
  Qed.

  Lemma cocoercive_iff_affine L : (1 < d)%nat -> 0 < L ->
    (forall l, (forall i, convex (l i) /\ smooth L (l i)) ->
       exists K, 0 < K /\ cocoercive K (operator F l))
    <-> positively_affine F.
  Proof.
    intros plane positive. split.
    - intros always. apply (monotone_on_smooth_affine L plane positive).
      intros l class x y. destruct (always l class) as (K & ? & bound).
      generalize (bound x y) (norm2_nonneg (operator F l x [-] operator F l y)). nra.
    - intros affine. destruct (affine_cocoercive L positive affine) as (K & ? & ?). eauto.
  Qed.

  Lemma affine_symmetric_mean : (0 < d)%nat ->
    positively_affine F -> permutation_invariant F -> idempotent F -> F = mean.
  Proof.
    intros line (alpha & C & _ & form) symmetric fixes. set (k0 := Fin.of_nat_lt line).
    assert (constants : forall t k, t = t * sum alpha + C k).
    { intros t k. rewrite <- sum_scale, (sum_ext _ (fun i => alpha i * t)) by (intros; ring).
      now rewrite <- (form (fun _ _ => t)), (fixes (fun _ => t)). }
    assert (unit : forall i, F (fun p _ => basis i p) k0 = alpha i + C k0).
    { intros i. rewrite form. f_equal. apply dot_basis. }
    assert (equal : forall i j, alpha j = alpha i).
    { intros i j. set (swap p := if Fin.eq_dec p i then j else if Fin.eq_dec p j then i else p).
      assert (injective : forall p q, swap p = swap q -> p = q).
      { intros p q. unfold swap. repeat destruct (Fin.eq_dec _ _); congruence. }
      apply (Rplus_eq_reg_r (C k0)). rewrite <- !unit, <- (symmetric swap injective).
      f_equal. extensionality p. unfold basis, update, swap, zero.
      destruct (Fin.eq_dec p i), (Fin.eq_dec p j); repeat destruct (Fin.eq_dec _ _); congruence. }
    extensionality g. extensionality k. generalize (constants 0 k) (constants 1 k).
    intros at_0 at_1.
    rewrite form. unfold mean, Rdiv. rewrite Rmult_comm, <- sum_scale.
    replace (C k) with 0 by lra. rewrite Rplus_0_r. apply sum_ext. intros i. f_equal.
    rewrite (sum_ext _ _ (equal i)), sum_const in at_0, at_1.
    assert (INR n <> 0) by nra. apply (Rmult_eq_reg_l (INR n)); [rewrite Rinv_r|]; lra.
  Qed.

  (* Corollary 12 as repaired: such a rule is constant, or one input controls it. *)
  Lemma constant_or_controlled L : (1 < d)%nat -> 0 < L -> monotone_on_smooth L ->
    (forall g h, F g = F h) \/ exists i, controls F i.
  Proof.
    intros plane positive always.
    destruct (monotone_on_smooth_affine L plane positive always) as (alpha & C & _ & form).
    destruct (all_or_some _ _ (fun i => Req_dec (alpha i) 0)) as [none|[i nonzero]].
    - left. intros g h. extensionality k. rewrite !form. f_equal.
      apply sum_ext. intros i. rewrite none. ring.
    - right. exists i. intros g target. exists (g i [+] / alpha i [*] (target [-] F g)).
      extensionality k. rewrite form, (sum_update (fun j (v : vec d) => alpha j * v k)).
      unfold add, scale, sub. rewrite form. now field.
  Qed.
End Rule.

Lemma psd_products_scalar {d} (D : matrix d) : (0 < d)%nat ->
  (forall H, symmetric_psd H -> forall v, 0 <= dot v (times D (times H v))) ->
  exists alpha, 0 <= alpha /\ forall j k, D j k = if Fin.eq_dec j k then alpha else 0.
Proof.
  intros line psd.
  assert (eigenvector : forall a k, a k = 1 ->
    exists lambda, 0 <= lambda /\ times D a = lambda [*] a).
  { intros a k one. apply in_cone; [generalize (entry_le_norm2 a k); nra|]. intros v acute.
    set (H j := a j [*] a).
    assert (rank_one : forall u, times H u = dot a u [*] a).
    { intros u. extensionality j. unfold times, H. rewrite dot_scale_l. apply Rmult_comm. }
    assert (class : symmetric_psd H).
    { split; [intros; apply Rmult_comm|]. intros u. rewrite rank_one. expand. nra. }
    specialize (psd H class v). rewrite rank_one in psd.
    replace (times D (dot a v [*] a)) with (dot a v [*] times D a) in psd
      by (extensionality j; symmetry; apply dot_scale_r).
    revert acute psd. expand. nra. }
  assert (diagonal : forall j k, j <> k -> D j k = 0).
  { intros j k differ. destruct (eigenvector (basis k) k (update_same _ _ _)) as (lambda & _ & E).
    apply (f_equal (fun v => v j)) in E. unfold times, scale in E.
    rewrite dot_basis in E. unfold basis in E. rewrite update_other in E by assumption.
    unfold zero in E. lra. }
  destruct (eigenvector (fun _ => 1) (Fin.of_nat_lt line) eq_refl) as (alpha & ? & E).
  exists alpha. split; [assumption|]. intros j k. destruct (Fin.eq_dec j k) as [->|]; [|auto].
  apply (f_equal (fun v => v k)) in E. unfold times, scale in E.
  rewrite (dot_single _ _ k) in E by auto. lra.
Qed.
