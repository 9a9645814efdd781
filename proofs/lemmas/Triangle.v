(* The triangle bound: three groups of inputs leave a robust monotone rule nowhere to go. *)
From Companion Require Export Losses.

Lemma three_directions {d} : (1 < d)%nat -> exists u v w : vec d,
  (dot u u = 1 /\ dot v v = 1 /\ dot w w = 1) /\
  (dot u v = - / 2 /\ dot u w = - / 2 /\ dot v w = - / 2) /\ u [+] v [+] w = zero.
Proof.
  intros plane. destruct (orthonormal_pair plane) as (e & e' & unit & unit' & across).
  assert (across' : dot e' e = 0) by now rewrite dot_comm.
  pose proof (sqrt_sqrt 3 ltac:(lra)) as square.
  exists e, (- / 2 [*] e [+] sqrt 3 / 2 [*] e'), (- / 2 [*] e [-] sqrt 3 / 2 [*] e').
  repeat split; [expand; rewrite ?unit, ?unit', ?across, ?across'; lra..|pointwise; lra].
Qed.

Section Triangle.
  Context {n d : nat} (f : nat) (F : rule n d) (mu L A : R).
  Hypothesis range : 0 <= mu < L.
  Hypothesis follows : forall g a (outliers : list (index n)), (length outliers <= f)%nat ->
    (forall i, ~ In i outliers -> g i = a) -> norm (F g [-] a) <= A.
  Hypothesis always : forall l : losses n d,
    (forall i, is_quadratic (value (l i))) -> in_class mu L l -> monotone (operator F l).
  Let c := (L + mu) / 2.
  Let r := (L - mu) / 2.

  (* All inputs but the outliers lie at the distance r T from 0, at 120 degrees to v.
     As the parameter moves along v, quadratics gather them at one point of v's axis. *)
  Lemma one_corner T v g outliers : 0 < T -> dot v v = 1 -> (length outliers <= f)%nat ->
    (forall i, ~ In i outliers -> exists u, g i = (r * T) [*] u /\ dot u u = 1 /\
      dot u v = - / 2) ->
    dot v (F g) <= T * (c * sqrt 3 - 2 * r) + A.
  Proof.
    intros positive unit few others. pose proof (sqrt_sqrt 3 ltac:(lra)) as square.
    set (delta := (T * sqrt 3) [*] v). set (a := (T * (c * sqrt 3 - 2 * r)) [*] v).
    set (w i := if in_dec Fin.eq_dec i outliers then zero else a [-] g i [-] mu [*] delta).
    assert (inside : forall i, norm2 (w i) <= (L - mu) * dot (w i) delta).
    { intros i. unfold w. destruct (in_dec _ _ _) as [|honest]; [expand; lra|].
      destruct (others i honest) as (u & -> & unit' & angle). unfold a, delta. expand.
      rewrite ?(dot_comm v u), unit, unit', angle. right. unfold c, r. field [square]. }
    set (l i := witness mu delta (w i) (g i)).
    pose proof (fun i => witness_spec mu L _ _ (g i) range (inside i)) as spec.
    assert (no_violation : 0 <= gap (operator F l) delta zero).
    { apply always; intros i; [apply quadratic_is_quadratic|apply spec]. }
    unfold gap in no_violation. unfold operator at 2 in no_violation.
    replace (fun i => grad (l i) zero) with g in no_violation
      by (extensionality i; symmetry; apply spec).
    assert (gathered : norm (operator F l delta [-] a) <= A).
    { apply (follows _ _ outliers few). intros i honest. destruct (spec i) as (_ & _ & E).
      unfold l. rewrite E. unfold w. destruct (in_dec _ _ _); [contradiction|pointwise; ring]. }
    set (moved := operator F l delta) in *. clearbody moved.
    assert (0 < T * sqrt 3) by (apply Rmult_lt_0_compat; [|apply sqrt_lt_R0]; lra).
    assert (dot v (F g) <= dot v moved) by (revert no_violation; unfold delta; expand; nra).
    pose proof (proj2 (cauchy_schwarz v (moved [-] a))) as along.
    unfold norm at 1, norm2 in along. unfold a at 1 in along.
    rewrite dot_sub_r, dot_scale_r, unit, sqrt_1 in along. lra.
  Qed.

  Lemma three_corners T : (1 < d)%nat -> (n <= 3 * f)%nat -> 0 < T ->
    0 <= T * (c * sqrt 3 - 2 * r) + A.
  Proof.
    intros plane many positive.
    destruct (three_directions plane) as (u & v & w & (uu & vv & ww) & (uv & uw & vw) & balance).
    generalize uv uw vw. rewrite (dot_comm u v), (dot_comm u w), (dot_comm v w). intros vu wu wv.
    destruct (three_groups n f f f) as (U & V & W & (few_u & few_v & few_w) & cover); [lia|].
    set (corner i := if in_dec Fin.eq_dec i U then u else if in_dec Fin.eq_dec i V then v else w).
    set (g i := (r * T) [*] corner i). set (bound := T * (c * sqrt 3 - 2 * r) + A).
    assert (dot u (F g) <= bound /\ dot v (F g) <= bound /\ dot w (F g) <= bound).
    { repeat split;
        [apply (one_corner T u g U)|apply (one_corner T v g V)|apply (one_corner T w g W)];
        try assumption; intros i honest; exists (corner i); specialize (cover i);
        unfold g, corner; repeat destruct (in_dec _ _ _); auto; now destruct cover as [|[|]]. }
    apply (f_equal (fun z => dot z (F g))) in balance.
    rewrite !dot_add_l, dot_zero_l in balance. lra.
  Qed.

  Lemma large_triangle : (1 < d)%nat -> (n <= 3 * f)%nat -> 2 * r <= c * sqrt 3.
  Proof.
    intros plane many. apply Rnot_lt_le. intros beyond.
    destruct (many_steps (2 * r - c * sqrt 3) A) as [k large]; [lra|].
    pose proof (three_corners (INR k + 1) plane many ltac:(generalize (pos_INR k); lra)). lra.
  Qed.
End Triangle.

Lemma robust_limit {n d} f (F : rule n d) mu L :
  (1 < d)%nat -> (n <= 3 * f)%nat -> 0 <= mu <= L -> robust f F ->
  (forall l : losses n d,
     (forall i, is_quadratic (value (l i))) -> in_class mu L l -> monotone (operator F l)) ->
  L <= (7 + 4 * sqrt 3) * mu.
Proof.
  intros plane many range [A follows] always. pose proof (sqrt_pos 3).
  destruct (Req_dec mu L) as [<-|]; [nra|].
  pose proof (large_triangle f F mu L A ltac:(lra) follows always plane many) as limit.
  apply (Rmult_le_compat_l (2 * (2 + sqrt 3))) in limit; [|lra].
  pose proof (sqrt_sqrt 3 ltac:(lra)) as square. nra.
Qed.

(* From f = n/2 on, half of the inputs could agree on 0 and the other half on a far point. *)
Lemma nothing_is_robust {n d} f (F : rule n d) : (0 < d)%nat -> (n <= 2 * f)%nat -> ~ robust f F.
Proof.
  intros line half [A follows].
  destruct (three_groups n f f 0 ltac:(lia)) as (one & other & none & (? & ? & ?) & cover).
  set (k := Fin.of_nat_lt line). set (b := fun _ : index d => 2 * A + 1).
  set (g i := if in_dec Fin.eq_dec i one then b else zero).
  assert (near_0 : norm (F g [-] zero) <= A).
  { apply (follows g zero one); auto. intros i ?. unfold g. now destruct (in_dec _ i one). }
  assert (near_b : norm (F g [-] b) <= A).
  { apply (follows g b other); auto. intros i ?. unfold g. destruct (in_dec _ i one); auto.
    destruct none; [|simpl in *; lia]. now destruct (cover i) as [|[|]]. }
  assert (0 <= A) by (generalize (norm_nonneg (F g [-] b)); lra).
  apply norm_le in near_0, near_b; auto.
  generalize (entry_le_norm2 (F g [-] zero) k) (entry_le_norm2 (F g [-] b) k).
  change ((F g [-] zero) k) with (F g k - 0). change ((F g [-] b) k) with (F g k - (2 * A + 1)).
  intros. assert (F g k <= A) by nra. nra.
Qed.
