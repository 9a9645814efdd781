(* Theorem 4: a counterexample with differentiable losses, and two repairs. *)
From Companion Require Export Instances.

(** * The mean of n losses is a loss *)

Lemma gradient_combine {d} (f f' : vec d -> R) g g' t : 0 <= t ->
  is_gradient f g -> is_gradient f' g' ->
  is_gradient (fun x => t * f x + f' x) (fun x => t [*] g x [+] g' x).
Proof.
  intros nonneg first second x eps ?. set (part := eps / (t + 1)).
  assert (positive : 0 < part) by (apply Rdiv_lt_0_compat; lra).
  replace eps with (part * (t + 1)) by (unfold part; field; lra).
  destruct (first x _ positive) as (r & ? & close), (second x _ positive) as (r' & ? & close').
  exists (Rmin r r'). split; [now apply Rmin_pos|]. intros h [short short']%Rmin_Rgt_l.
  generalize (close h short) (close' h short'). expand. intros. split_Rabs; nra.
Qed.

Lemma gradient_of_sum {n d} t (l : losses n d) : 0 <= t ->
  is_gradient (fun x => sum (fun i => t * value (l i) x))
    (fun x k => sum (fun i => t * grad (l i) x k)).
Proof.
  intros nonneg. induction n as [|n IH]; simpl.
  - intros x eps ?. exists 1. split; [lra|]. intros h _. fold (@zero d). rewrite dot_zero_l.
    generalize (norm_nonneg h). split_Rabs; nra.
  - exact (gradient_combine _ _ _ _ t nonneg (differentiable _ _) (IH (fun i => l (Fin.FS i)))).
Qed.

Lemma mean_of_losses {n d} (l : losses n d) : (0 < n)%nat -> (forall i, convex (l i)) ->
  exists average : loss d, convex average /\ grad average = operator mean l.
Proof.
  intros inputs%lt_0_INR%Rinv_0_lt_compat%Rlt_le class.
  exists (Build_loss d _ _ (gradient_of_sum _ l inputs)). split.
  - intros x y t range. simpl. rewrite <- !(sum_scale _ (fun i => _ * _)), <- sum_add.
    apply sum_le. intros i. generalize (class i x y t range). nra.
  - extensionality x. extensionality k. simpl. rewrite sum_scale. apply Rmult_comm.
Qed.

(** * The counterexample: clamp each coordinate of the mean *)

Lemma for_small_t {d} (P : index d -> R -> Prop) :
  (forall k, exists t0, 0 < t0 /\ forall t, 0 < t <= t0 -> P k t) ->
  exists t0, 0 < t0 /\ forall t k, 0 < t <= t0 -> P k t.
Proof.
  induction d as [|d IH]; intros each; [exists 1; split; [lra|]; intros t k; inversion k|].
  destruct (each Fin.F1) as (t1 & ? & first), (IH _ (fun k => each (Fin.FS k))) as (t2 & ? & rest).
  exists (Rmin t1 t2). split; [now apply Rmin_pos|]. intros t k range.
  pose proof (Rmin_l t1 t2). pose proof (Rmin_r t1 t2).
  apply (Fin.caseS' k); [apply first|intros; apply rest]; lra.
Qed.

Section NearAMinimum.
  Context {d : nat} (l : loss d) (e : vec d) (is_convex : convex l) (flat : grad l e = zero).
  Let tangents := proj1 (convex_iff_tangents l) is_convex.

  (* The gradient of a differentiable convex loss is small near its minimum. *)
  Lemma gradient_small c k :
    exists t0, 0 < t0 /\ forall t, 0 < t <= t0 -> -1 <= grad l (e [+] t [*] c) k <= 1.
  Proof.
    destruct (excess_small l e (c [+] basis k) 1 Rlt_0_1) as (t1 & ? & up).
    destruct (excess_small l e (c [-] basis k) 1 Rlt_0_1) as (t2 & ? & down).
    exists (Rmin t1 t2). split; [now apply Rmin_pos|]. intros t range.
    pose proof (Rmin_l t1 t2). pose proof (Rmin_r t1 t2).
    generalize (up t ltac:(lra)) (down t ltac:(lra)) (tangents e (e [+] t [*] c))
      (tangents (e [+] t [*] c) (e [+] t [*] (c [+] basis k)))
      (tangents (e [+] t [*] c) (e [+] t [*] (c [-] basis k))).
    unfold excess. rewrite flat, <- (dot_basis (grad l (e [+] t [*] c)) k).
    generalize (grad l (e [+] t [*] c)). intros g. unfold Rdiv. rewrite !Rmult_0_l.
    rewrite !dot_zero_l, !dot_sub_r, !dot_add_r, !dot_scale_r, !dot_sub_r, !dot_add_r. split; nra.
  Qed.

  (* From any start, some step along the gradient ends no further from the minimum. *)
  Lemma some_step_is_safe x :
    exists gamma, 0 < gamma /\ norm2 (x [-] gamma [*] grad l x [-] e) <= norm2 (x [-] e).
  Proof.
    set (g := grad l x).
    assert (least : forall y, value l e <= value l y).
    { intros y. generalize (tangents e y). rewrite flat, dot_zero_l. lra. }
    assert (above : value l x - value l e <= dot g (x [-] e)).
    { generalize (tangents x e). fold g. rewrite !dot_sub_r. lra. }
    destruct (Rle_lt_dec (norm2 g) 0) as [->%norm2_zero|steep].
    { exists 1. split; [lra|]. expand. lra. }
    destruct (excess_small l x (-1 [*] g) (norm2 g / 2)) as (t & ? & small); [lra|].
    exists t. split; [assumption|].
    assert (drop : t * norm2 g / 2 <= dot g (x [-] e)).
    { generalize (small t ltac:(lra)) (least (x [+] t [*] (-1 [*] g))). unfold excess. fold g.
      rewrite !dot_scale_r. unfold norm2. lra. }
    clearbody g. revert drop. expand. nra.
  Qed.
End NearAMinimum.

Section Clamp.
  Context {n d : nat} (inputs : (0 < n)%nat) (plane : (1 < d)%nat).
  Let F : rule n d := fun g k => Rmax (-1) (Rmin 1 (mean g k)).

  (* From zero, move the mean to (2, 1, ..., 1). The output moves to (1, 1, ..., 1). *)
  Lemma clamp_deflects : exists g, F g = zero /\ not_positively_affine_at F g.
  Proof.
    pose proof (lt_0_INR n inputs). set (i := Fin.of_nat_lt inputs).
    set (k := Fin.of_nat_lt plane). destruct (another_index k plane) as [k' differ].
    set (v := update (fun _ => 1) k 2).
    assert (at_rest : F (fun _ => zero) = zero).
    { unfold F, mean. pointwise. rewrite sum_const, Rmult_0_r. unfold Rdiv. rewrite Rmult_0_l.
      now compare_numbers. }
    assert (moved : mean (update (fun _ => zero) i (zero [+] INR n [*] v)) = v).
    { extensionality j. unfold mean. rewrite (sum_update (fun _ (u : vec d) => u j)), sum_const.
      unfold add, scale, zero. field. lra. }
    exists (fun _ => zero). split; [assumption|]. exists i, (INR n [*] v). split.
    - intros E. generalize (f_equal (fun u => u k) E). unfold scale, zero, v.
      rewrite update_same. lra.
    - intros (t & _ & E). rewrite at_rest in E. unfold F in E. rewrite moved in E.
      generalize (f_equal (fun u => u k) E) (f_equal (fun u => u k') E).
      unfold sub, scale, zero, v. rewrite update_same, update_other by assumption.
      compare_numbers. lra.
  Qed.

  (* Not even the cone's axis is repelled. Near the equilibrium nothing is clamped. *)
  Lemma clamp_never_repels l e :
    (forall i, convex (l i)) -> operator F l e = zero -> ~ repels_cone 0 (operator F l) e.
  Proof.
    intros class rest (c & width & unit & wide & repels).
    destruct (mean_of_losses l inputs class) as (average & is_convex & gradient).
    assert (clamped : forall x k, operator F l x k = Rmax (-1) (Rmin 1 (grad average x k)))
      by now rewrite gradient.
    assert (flat : grad average e = zero).
    { extensionality k. generalize (clamped e k). rewrite rest. unfold zero, Rmax, Rmin.
      repeat destruct (Rle_dec _ _); lra. }
    destruct (for_small_t _ (gradient_small average e is_convex flat c)) as (t & far & small).
    destruct (some_step_is_safe average e is_convex flat (e [+] t [*] c)) as (gamma & size & safe).
    rewrite <- (norm_same c) in wide. specialize (repels c t gamma unit wide far size).
    cbv zeta in repels. unfold step in repels.
    replace (operator F l (e [+] t [*] c)) with (grad average (e [+] t [*] c)) in repels.
    - apply sqrt_le_1_alt in safe. unfold norm in repels. lra.
    - extensionality k. specialize (small t k ltac:(lra)). rewrite clamped. now compare_numbers.
  Qed.
End Clamp.

(** * The repairs *)

(* If D is not in cone(w), some direction is acute with w and obtuse with D. *)
Lemma separating_direction {d} (w D : vec d) :
  0 < norm2 w -> ~ (exists t, 0 <= t /\ D = t [*] w) -> exists x, 0 < dot w x /\ dot D x < 0.
Proof.
  intros moved outside. set (t := dot D w / norm2 w).
  assert (projection : dot D w = t * dot w w) by (unfold t; fold (norm2 w); field; lra).
  clearbody t. pose proof (dot_comm w D) as flip. unfold norm2 in moved.
  destruct (Rlt_le_dec t 0) as [|nonneg]; [exists w; nra|].
  destruct (Rle_lt_dec (norm2 (D [-] t [*] w)) 0) as [E%norm2_sub_zero|off];
    [destruct outside; eauto|].
  set (across := D [-] t [*] w) in *.
  assert (right_angle : dot w across = 0) by (unfold across; rewrite dot_sub_r, dot_scale_r; lra).
  assert (length : dot D across = norm2 across).
  { unfold norm2. unfold across at 2. rewrite dot_sub_l, dot_scale_l, right_angle. ring. }
  clearbody across. exists (norm2 across [*] w [-] (dot D w + 1) [*] across).
  rewrite !dot_sub_r, !dot_scale_r, right_angle, length. split; nra.
Qed.

Lemma nearby_sign {d} (v axis : vec d) : 0 < dot v axis ->
  exists width, 0 < width /\ forall c, norm (c [-] axis) < width -> dot v axis / 2 < dot v c.
Proof.
  intros acute. pose proof (norm_nonneg v). set (width := dot v axis / (2 * (norm v + 1))).
  assert (0 < width) by (apply Rdiv_lt_0_compat; lra).
  assert (width * (2 * (norm v + 1)) = dot v axis) by (unfold width; field; lra).
  exists width. split; [assumption|]. intros c close.
  generalize (cauchy_schwarz v (c [-] axis)). rewrite dot_sub_r. nra.
Qed.

(* An operator that equals D beyond a level of <w, x> repels a cone. The tip that is
   lost is proportional to the level, so there is none if the level is 0. *)
Lemma repels_beyond {d} (G : vec d -> vec d) w D level :
  0 < norm2 w -> ~ (exists t, 0 <= t /\ D = t [*] w) -> 0 <= level ->
  (forall x, level < dot w x -> G x = D) ->
  exists factor, repels_cone (factor * level) G zero.
Proof.
  intros moved outside nonneg beyond.
  assert (exists axis, norm axis = 1 /\ 0 < dot w axis /\ dot D axis < 0)
    as (axis & unit & along & against).
  { destruct (separating_direction w D moved outside) as (x & ? & ?).
    assert (0 < norm x) by (generalize (cauchy_schwarz w x) (norm_nonneg w) (norm_nonneg x); nra).
    assert (0 < / norm x) by now apply Rinv_0_lt_compat. exists (/ norm x [*] x).
    rewrite norm_scale, Rabs_pos_eq, Rinv_l, !dot_scale_r by lra. repeat split; nra. }
  destruct (nearby_sign w axis along) as (r & ? & acute).
  destruct (nearby_sign (-1 [*] D) axis) as (r' & ? & obtuse); [rewrite dot_scale_l; lra|].
  set (factor := 2 / dot w axis). assert (0 < factor) by (apply Rdiv_lt_0_compat; lra).
  assert (exact : factor * level * (dot w axis / 2) = level) by (unfold factor; field; lra).
  exists factor, axis, (Rmin r r'). repeat split; [assumption|now apply Rmin_pos|].
  intros c alpha gamma _ [close%acute close'%obtuse]%Rmin_Rgt_l far size.
  assert (0 < alpha) by nra. rewrite !dot_scale_l in close'. cbv zeta. unfold step.
  rewrite beyond by (rewrite dot_add_r, dot_zero_r, dot_scale_r; nra).
  apply sqrt_lt_1_alt. split; [apply norm2_nonneg|].
  assert (0 <= gamma * gamma * norm2 D) by (generalize (norm2_nonneg D); nra).
  assert (0 < gamma * alpha) by nra. assert (gamma * alpha * dot D c < 0) by nra.
  pose proof (dot_comm D c). unfold norm2 in *. expand. nra.
Qed.

Lemma deflected_move {n d} (F : rule n d) g : F g = zero -> not_positively_affine_at F g ->
  exists i w, 0 < norm2 w /\ ~ exists t, 0 <= t /\ F (update g i (g i [+] w)) = t [*] w.
Proof.
  intros rest (i & w & nonzero & outside). exists i, w. split.
  - apply Rnot_le_lt. now intros ?%norm2_zero.
  - intros (t & ? & E). apply outside. exists t. split; [assumption|].
    rewrite E, rest. pointwise. ring.
Qed.

(* With kinks: input i has the loss <g i, x> + max(0, <w, x>), and the others are linear. *)
Lemma cone_with_kinks {n d} (F : rule n d) g : F g = zero -> not_positively_affine_at F g ->
  exists (f : index n -> vec d -> R) (s : index n -> vec d -> vec d),
    (forall i, is_subgradient (f i) (s i)) /\
    let G x := F (fun i => s i x) in G zero = zero /\ repels_cone 0 G zero.
Proof.
  intros rest deflects. destruct (deflected_move F g rest deflects) as (i & w & moved & outside).
  exists (fun j x => dot (g j) x + if Fin.eq_dec j i then Rmax 0 (dot w x) else 0).
  exists (fun j x => if Rlt_dec 0 (dot w x) then update g i (g i [+] w) j else g j).
  split; [|split].
  - intros j x y. pose proof (Rmax_l 0 (dot w y)). pose proof (Rmax_r 0 (dot w y)). unfold update.
    destruct (Rlt_dec _ _), (Fin.eq_dec j i) as [->|]; rewrite ?dot_add_l, !dot_sub_r;
      compare_numbers; lra.
  - rewrite dot_zero_r. destruct (Rlt_dec 0 0); [lra|exact rest].
  - edestruct (@repels_beyond d) with (2 := outside) (level := 0) as [factor repels];
      [assumption|lra| |rewrite Rmult_0_r in repels; exact repels].
    intros x ?. cbv beta. now destruct (Rlt_dec _ _).
Qed.

(* The kink, rounded off. The derivative of hinge is unit_clamp. *)
Definition unit_clamp (t : R) := Rmax 0 (Rmin 1 t).
Definition hinge (t : R) := unit_clamp t * (t - unit_clamp t / 2).

Lemma hinge_excess a b :
  0 <= hinge b - hinge a - unit_clamp a * (b - a) <= (b - a) * (b - a) / 2.
Proof.
  pose proof (Rle_0_sqr (b - a)). pose proof (Rle_0_sqr (a - 1)). pose proof (Rle_0_sqr (b - 1)).
  unfold Rsqr in *. unfold hinge, unit_clamp, Rmax, Rmin.
  destruct (Rle_dec 1 a), (Rle_dec 1 b); repeat destruct (Rle_dec _ _); split; nra.
Qed.

(* The loss whose gradient rises from v to v + w, as <w, x> goes from 0 to 1/k. *)
Section Ramp.
  Context {d : nat} (k : R) (w v : vec d) (positive : 0 < k).
  Let f x := dot v x + hinge (k * dot w x) / k.
  Let g x := v [+] unit_clamp (k * dot w x) [*] w.

  Lemma ramp_excess x h : 0 <= f (x [+] h) - f x - dot (g x) h <= k * norm2 w / 2 * norm2 h.
  Proof.
    pose proof (hinge_excess (k * dot w x) (k * dot w (x [+] h))) as E.
    replace (hinge _ - _ - _) with (k * (f (x [+] h) - f x - dot (g x) h)) in E
      by (unfold f, g; rewrite !dot_add_r, dot_add_l, dot_scale_l; field; lra).
    rewrite dot_add_r in E. pose proof (cauchy_schwarz_squared w h) as angle.
    apply (Rmult_le_compat_l (k * k)) in angle; [|nra].
    split; apply (Rmult_le_reg_l k); lra.
  Qed.

  Lemma ramp_gradient : is_gradient f g.
  Proof.
    intros x eps small.
    destruct (quadratic_gradient (k * norm2 w) 0 zero zero x eps small) as (r & ? & close).
    exists r. split; [assumption|]. intros h short%close.
    rewrite quadratic_remainder in short. pose proof (ramp_excess x h).
    rewrite Rabs_pos_eq in *; lra.
  Qed.

  Definition ramp : loss d := Build_loss d f g ramp_gradient.

  Lemma ramp_class L : k * norm2 w <= L -> convex ramp /\ smooth L ramp.
  Proof.
    intros ?. rewrite convex_iff_tangents. apply curvature_iff; [generalize (norm2_nonneg w); nra|].
    intros x h. unfold excess. simpl. generalize (ramp_excess x h) (norm2_nonneg h). split; nra.
  Qed.
End Ramp.

Lemma cone_without_tip {n d} (F : rule n d) g L :
  0 < L -> F g = zero -> not_positively_affine_at F g ->
  exists (l : losses n d) tip,
    (forall i, convex (l i) /\ smooth L (l i)) /\
    operator F l zero = zero /\ repels_cone tip (operator F l) zero.
Proof.
  intros smoothness rest deflects.
  destruct (deflected_move F g rest deflects) as (i & w & moved & outside).
  set (k := L / norm2 w). assert (steep : 0 < k) by now apply Rdiv_lt_0_compat.
  assert (k * norm2 w = L) by (unfold k; field; lra). clearbody k.
  set (l j := ramp k (update (fun _ => zero) i w j) (g j) steep).
  destruct (repels_beyond (operator F l) w _ (/ k) moved outside) as [factor repels].
  - now apply Rlt_le, Rinv_0_lt_compat.
  - intros x far. unfold operator. f_equal. extensionality j. simpl. unfold update.
    destruct (Fin.eq_dec j i) as [->|]; [|pointwise; ring].
    assert (1 <= k * dot w x) by (generalize (Rinv_r k ltac:(lra)); nra).
    unfold unit_clamp. compare_numbers. pointwise. ring.
  - exists l, (factor * / k). split; [|split; [|assumption]].
    + intros j. apply ramp_class. unfold update. destruct (Fin.eq_dec j i); [|expand]; lra.
    + transitivity (F g); [|exact rest]. unfold operator. f_equal. extensionality j. simpl.
      rewrite dot_zero_r, Rmult_0_r. unfold unit_clamp. compare_numbers. pointwise. ring.
Qed.
