(* Real powers without a fourth axiom, and paper B's Assumption 4.1. *)
From Companion Require Export Losses.

(* The library proves these two by the mean value theorem, which brings that axiom. *)
Lemma exp_above_tangent x : 0 <= x -> 1 + x <= exp x.
Proof.
  intros nonneg. replace (1 + x) with (E1 x 1) by (unfold E1; simpl; field).
  apply growing_ineq; [|apply E1_cvg]. intros k. unfold E1. cbn [sum_f_R0].
  generalize (Rinv_0_lt_compat _ (INR_fact_lt_0 (S k))) (pow_le x (S k) nonneg). nra.
Qed.

Lemma exp_rises x y : x < y -> exp x < exp y.
Proof.
  intros less. replace y with (x + (y - x)) by ring. rewrite exp_plus.
  generalize (exp_above_tangent (y - x) ltac:(lra)) (exp_pos x). nra.
Qed.

Lemma logarithm x : 0 < x -> { s | exp s = x }.
Proof.
  intros positive. assert (0 < / x) by now apply Rinv_0_lt_compat.
  destruct (IVT (fun s => exp s - x) (- / x) x) as (s & _ & E); [..|exists s; lra].
  - apply continuity_minus; [apply derivable_continuous, derivable_exp|now apply continuity_const].
  - lra.
  - generalize (exp_plus (- / x) (/ x)) (exp_above_tangent (/ x) ltac:(lra)) (exp_pos (- / x))
      (Rinv_r x ltac:(lra)). rewrite Rplus_opp_l, exp_0. intros.
    assert (exp (- / x) * / x < 1) by nra. apply (Rmult_lt_reg_r (/ x)); lra.
  - generalize (exp_above_tangent x ltac:(lra)). lra.
Qed.

Definition real_power (x p : R) : R :=
  match Rlt_dec 0 x with
  | left positive => exp (p * proj1_sig (logarithm x positive))
  | right _ => 0
  end.

Lemma real_power_law : is_power real_power.
Proof.
  intros s p. unfold real_power. destruct (Rlt_dec _ _) as [positive|[]]; [|apply exp_pos].
  destruct (logarithm _ _) as [t E]. simpl.
  destruct (Rtotal_order s t) as [?%exp_rises|[->|?%exp_rises]]; lra.
Qed.

Lemma exp_times k s : exp (INR k * s) = exp s ^ k.
Proof.
  induction k as [|k IH]; [simpl; now rewrite Rmult_0_l, exp_0|].
  rewrite S_INR, Rmult_plus_distr_r, Rmult_1_l, exp_plus, IH. simpl. ring.
Qed.

(* If p = a/b, then x^p is the positive b-th root of x^a. *)
Lemma power_root power x p a b : is_power power -> 0 < x -> INR b * p = INR a ->
  0 < power x p /\ power x p ^ b = x ^ a.
Proof.
  intros law [s <-]%logarithm ratio. rewrite law, <- !exp_times, <- Rmult_assoc, ratio.
  split; [apply exp_pos|reflexivity].
Qed.

(* One half of a segment has at most a quarter of its gap. Halve k times. *)
Lemma short_pair {d} (G : vec d -> vec d) (u : vec d) k :
  exists x, 4 ^ k * gap G (x [+] (/ 2) ^ k [*] u) x <= gap G (zero [+] 1 [*] u) zero.
Proof.
  induction k as [|k [x IH]]; [exists zero; simpl; lra|].
  simpl. pose proof (pow_lt 4 k ltac:(lra)). set (t := (/ 2) ^ k) in *.
  set (m := x [+] (/ 2 * t) [*] u).
  assert (halves : gap G (x [+] t [*] u) x = 2 * (gap G m x + gap G (m [+] (/ 2 * t) [*] u) m)).
  { replace (m [+] (/ 2 * t) [*] u) with (x [+] t [*] u) by (unfold m; pointwise; field).
    unfold gap. generalize (G m) (G x) (G (x [+] t [*] u)). intros. unfold m. expand. field. }
  destruct (Rle_dec (gap G m x) (gap G (m [+] (/ 2 * t) [*] u) m));
    [exists x; fold m|exists m]; nra.
Qed.

(* But with p < 2, halving a segment divides what is asked of it by less than 4. *)
Lemma no_gap_of_low_order {d} (G : vec d -> vec d) mu p power :
  is_power power -> (0 < d)%nat -> 0 < mu -> p < 2 ->
  ~ forall x y, x <> y -> mu * power (norm (x [-] y)) p <= gap G x y.
Proof.
  intros law line positive low always. set (u := basis (Fin.of_nat_lt line)).
  destruct (logarithm (/ 2)) as [s half]; [lra|].
  assert (s < 0) by (generalize (exp_above_tangent s); lra). set (ratio := exp (p * s)).
  assert (slow : / 4 < ratio).
  { replace (/ 4) with (exp (s + s)) by (rewrite exp_plus, half; lra). apply exp_rises. nra. }
  destruct (many_steps ((4 * ratio - 1) * mu) (gap G (zero [+] 1 [*] u) zero)) as [k large]; [nra|].
  destruct (short_pair G u k) as [x small]. pose proof (pow_lt (/ 2) k ltac:(lra)).
  assert (length : norm (x [+] (/ 2) ^ k [*] u [-] x) = (/ 2) ^ k).
  { replace (_ [-] x) with ((/ 2) ^ k [*] u) by (pointwise; ring).
    unfold u. rewrite norm_scale, norm_basis, Rabs_pos_eq; lra. }
  assert (asked : mu * ratio ^ k <= gap G (x [+] (/ 2) ^ k [*] u) x).
  { replace (ratio ^ k) with (power (norm (x [+] (/ 2) ^ k [*] u [-] x)) p).
    - apply always. intros E. rewrite E, norm_same in length. lra.
    - unfold ratio. rewrite length, <- half, <- !exp_times, law. f_equal. ring. }
  pose proof (poly k (4 * ratio - 1) ltac:(lra)) as growth.
  replace (1 + (4 * ratio - 1)) with (4 * ratio) in growth by ring.
  rewrite Rpow_mult_distr in growth.
  apply (Rmult_le_compat_l (4 ^ k)) in asked; [|apply pow_le; lra].
  apply (Rmult_le_compat_r mu) in growth; lra.
Qed.
