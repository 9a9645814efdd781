(* The counterexample to Theorem 38: one step of the median of eleven workers, on the line. *)
From Companion Require Export Instances Powers.
From Companion Require Import TrimmedMean.

(** * The losses (1 + a sin x)/2, with a = 1 or a = -1 *)

Lemma sin_between x : 0 <= x <= 1 -> x - x ^ 3 / 6 <= sin x <= x.
Proof.
  intros range. generalize (pre_sin_bound x 0 ltac:(lra) ltac:(lra)).
  unfold sin_approx, sin_term. simpl. assert (0 <= x * x <= 1) by nra.
  assert (0 <= x * x * x) by nra. assert (x * x * x * (x * x) <= x * x * x) by nra. lra.
Qed.

Lemma sin_short x : Rabs (sin x) <= Rabs x.
Proof.
  assert (right_half : forall y, 0 <= y -> - y <= sin y <= y).
  { intros y ?. destruct (Rle_dec y 1); [|generalize (SIN_bound y); lra].
    assert (0 <= y * y <= 1) by nra. generalize (sin_between y ltac:(lra)). nra. }
  generalize (right_half x) (right_half (- x)). rewrite sin_neg. split_Rabs; lra.
Qed.

Lemma cos_lipschitz x y : Rabs (cos x - cos y) <= Rabs (x - y).
Proof.
  rewrite form2. generalize (sin_short ((x - y) / 2)) (SIN_bound ((x + y) / 2)). split_Rabs; nra.
Qed.

Lemma norm_on_the_line (v : vec 1) : norm v = Rabs (v Fin.F1).
Proof. rewrite <- sqrt_Rsqr_abs. unfold norm, Rsqr. f_equal. evaluate. ring. Qed.

Definition sign (z : bool) : R := if z then 1 else -1.

Lemma wave_gradient z :
  is_gradient (fun x : vec 1 => (1 + sign z * sin (x Fin.F1)) / 2)
    (fun x _ => sign z * cos (x Fin.F1) / 2).
Proof.
  intros x eps positive. destruct (derivable_pt_lim_sin (x Fin.F1) eps positive) as [radius close].
  exists radius. split; [apply cond_pos|]. intros h. rewrite norm_on_the_line. evaluate.
  generalize (h Fin.F1). intros t short. destruct (Req_dec t 0) as [->|nonzero].
  - rewrite !Rplus_0_r. split_Rabs; nra.
  - specialize (close t nonzero short). set (error := _ / t - _) in close.
    replace (_ - _ - _) with (sign z / 2 * (error * t)) by (unfold error; now field).
    rewrite !Rabs_mult. replace (Rabs (sign z / 2)) with (/ 2)
      by (destruct z; simpl; split_Rabs; lra).
    generalize (Rabs_pos t) (Rabs_pos error). nra.
Qed.

Definition wave z : loss 1 := Build_loss 1 _ _ (wave_gradient z).

Lemma wave_class z :
  ~ convex (wave z) /\ smooth (1 / 2) (wave z) /\
  forall x, 0 <= value (wave z) x <= 1 /\ norm (grad (wave z) x) <= 1 / 2.
Proof.
  split; [|split].
  - intros is_monotone%convex_monotone.
    assert (cos 1 < 1)
      by (generalize (sin_between 1 ltac:(lra)) (sin2_cos2 1); unfold Rsqr; nra).
    generalize (is_monotone << 1 >> zero) (is_monotone << - (1) >> zero). evaluate.
    rewrite cos_neg, cos_0. destruct z; simpl; lra.
  - intros x y. rewrite !norm_on_the_line. generalize (cos_lipschitz (x Fin.F1) (y Fin.F1)).
    evaluate. destruct z; simpl; split_Rabs; lra.
  - intros x. rewrite norm_on_the_line. simpl.
    generalize (SIN_bound (x Fin.F1)) (COS_bound (x Fin.F1)). destruct z; simpl; split_Rabs; lra.
Qed.

(** * One step *)

Lemma over_draws_constant {n m} c : (0 < m)%nat -> @over_draws n m (fun _ => c) = c.
Proof.
  intros samples%lt_0_INR. induction n as [|n IH]; simpl; [reflexivity|].
  rewrite IH, sum_const. field. lra.
Qed.

Lemma over_first_draw {n m} (X : index m -> R) : (0 < m)%nat ->
  @over_draws (S n) m (fun J => X (J Fin.F1)) = sum X / INR m.
Proof.
  intros samples. cbn [over_draws]. f_equal. apply sum_ext. intros j.
  now apply (over_draws_constant (X j)).
Qed.

Definition poisoned : index 11 -> bool :=
  << false, false, false, false, false, false, true, true, true, true, true >>.

Fixpoint indices n : list (index n) :=
  match n with O => nil | S k => Fin.F1 :: map Fin.FS (indices k) end.

Lemma in_indices {n} (i : index n) : In i (indices n).
Proof. induction i; simpl; auto using in_map. Qed.

(* Five workers hold z = false and five z = true, so the first has the casting vote. *)
Lemma casting_vote (x : bool -> R) z :
  TM 5 (fun i => x (update (fun j => negb (poisoned j)) Fin.F1 z i)) = x z.
Proof.
  apply (@TM_follows 11 5 ltac:(lia) _ _
    (filter (fun i => Bool.eqb (poisoned i) z) (tl (indices 11)))); [destruct z; simpl; lia|].
  intros i outside. f_equal. unfold update. destruct (Fin.eq_dec _ _); [reflexivity|].
  rewrite filter_In in outside. destruct (in_indices i) as [|member]; [congruence|].
  destruct (poisoned i), z; auto; destruct outside; auto.
Qed.

Definition data (i : index 11) (j : index 10) : bool := negb (poisoned i).
Definition flipped := update data Fin.F1 (update (data Fin.F1) Fin.F1 false).

(* The largest steps that the theorem allows. *)
Definition schedule (t : nat) : R := / (11 * INR t).

Lemma schedule_allowed t : (1 <= t)%nat ->
  0 < schedule (S t) <= schedule t /\ schedule t <= 1 / 5 / (2 + 1 / 5) * (1 / 2 / (1 / 2 * INR t)).
Proof.
  intros positive%lt_0_INR. unfold schedule. rewrite S_INR.
  repeat split; [apply Rinv_0_lt_compat|apply Rinv_le_contravar|right; field]; lra.
Qed.

Definition loss_gap (gamma : nat -> R) : R :=
  after_sgd (CWTM 5) gamma (fun i j => wave (data i j)) (fun i j => wave (flipped i j)) zero 1
    (fun x x' => Rabs (value (wave true) x - value (wave true) x')).

Lemma one_step_gap gamma h : gamma 1%nat = 2 * h -> loss_gap gamma = Rabs (sin h) / 10.
Proof.
  intros size. unfold loss_gap. cbn [after_sgd]. rewrite size.
  assert (lands : forall (drawn : index 11 -> bool) z,
    drawn = update (fun j => negb (poisoned j)) Fin.F1 z ->
    value (wave true) (step (2 * h) (operator (CWTM 5) (fun i => wave (drawn i))) zero)
    = (1 - sign z * sin h) / 2).
  { intros drawn z ->. unfold step, operator, CWTM, sub, scale. cbn [value grad wave].
    rewrite (casting_vote (fun z => sign z * cos (@zero 1 Fin.F1) / 2)). unfold zero. rewrite cos_0.
    destruct z; simpl.
    - replace (0 - _) with (- h) by lra. rewrite sin_neg. lra.
    - replace (0 - _) with h by lra. lra. }
  set (X := update (fun _ : index 10 => 0) Fin.F1 (Rabs (sin h))).
  transitivity (@over_draws 11 10 (fun J => X (J Fin.F1))).
  - f_equal. extensionality J.
    rewrite (lands (fun i => data i (J i)) true),
      (lands (fun i => flipped i (J i)) (update (data Fin.F1) Fin.F1 false (J Fin.F1))).
    + unfold X, update. destruct (Fin.eq_dec _ _); cbn; split_Rabs; lra.
    + extensionality i. unfold flipped. unfold update at 1 3.
      now destruct (Fin.eq_dec i _) as [->|].
    + symmetry. apply (update_self (fun j => negb (poisoned j)) Fin.F1).
  - rewrite over_first_draw, (sum_single X Fin.F1);
      [|intros; unfold X; now rewrite update_other|lia].
    unfold X. rewrite update_same. simpl. lra.
Qed.

(** * The printed bound, which is 11^(-5/3)/5, is between 0.003 and 0.004 *)

Lemma below_by_cubes x y : 0 < x -> 0 < y -> x ^ 3 < y ^ 3 -> x < y.
Proof.
  intros ? ? cubes. apply Rnot_le_lt. intros ?. generalize (pow_incr y x 3 ltac:(lra)). lra.
Qed.

Lemma printed_bound_between power base horizon p q : is_power power ->
  base = 1 / 121 -> horizon = 1 -> p = 2 / 3 -> q = 1 / 3 ->
  3 / 1000 < 2 * power base p * power horizon q / (INR 10 * power (sqrt (INR 11)) p) < 4 / 1000.
Proof.
  intros law -> -> -> ->. replace (INR 10) with 10 by (simpl; lra).
  replace (INR 11) with 11 by (simpl; lra).
  replace (power 1 (1 / 3)) with 1 by (rewrite <- exp_0 at 2; now rewrite law, Rmult_0_r, exp_0).
  destruct (power_root power (1 / 121) (2 / 3) 2 3 law) as [? a_cubed]; [lra|simpl; lra|].
  destruct (power_root power (sqrt 11) (2 / 3) 2 3 law) as [? b_cubed];
    [apply sqrt_lt_R0; lra|simpl; lra|].
  rewrite pow2_sqrt in b_cubed by lra.
  set (a := power (1 / 121) _) in *. set (b := power (sqrt 11) _) in *. clearbody a b.
  assert (50 * a < b < 60 * a) by (split; apply below_by_cubes; lra).
  split; apply (Rmult_lt_reg_r b); try field_simplify; lra.
Qed.

Lemma loss_gap_between : 45 / 10000 < loss_gap schedule < 46 / 10000.
Proof.
  rewrite (one_step_gap _ (1 / 22)) by (unfold schedule; simpl; lra).
  generalize (sin_between (1 / 22) ltac:(lra)). split_Rabs; lra.
Qed.

Lemma bound_broken power base horizon p q : is_power power ->
  base = 1 / 121 -> horizon = 1 -> p = 2 / 3 -> q = 1 / 3 ->
  2 * power base p * power horizon q / (INR 10 * power (sqrt (INR 11)) p) < loss_gap schedule.
Proof.
  intros law b h e e'.
  generalize (printed_bound_between _ _ _ _ _ law b h e e') loss_gap_between. lra.
Qed.

(* Theorems.v imports no tactic of its own. *)
Ltac arithmetic := cbn; lra.
