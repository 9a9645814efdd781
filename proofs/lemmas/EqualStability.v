(* The counterexample to Corollary 9: n = d = 2, C = 3 and rho = 4. *)
From Companion Require Export Stability.
From Companion Require Import Clipping.

Definition clipped : rule 2 2 := fun g => clip 1 (mean g).

(* The inputs u and 0. *)
Definition alone (u : vec 2) : index 2 -> vec 2 := update (fun _ => zero) Fin.F1 u.

Lemma alone_update u v : update (alone u) Fin.F1 v = alone v.
Proof. extensionality j. unfold alone, update. now destruct (Fin.eq_dec _ _). Qed.

Lemma alone_first u : alone u Fin.F1 = u.
Proof. apply update_same. Qed.

Lemma alone_short u j : norm2 u <= 9 -> norm (alone u j) <= 3.
Proof.
  intros ?. unfold alone, update. destruct (Fin.eq_dec _ _); apply norm_le; try lra. expand. lra.
Qed.

Lemma mean_update (g : index 2 -> vec 2) i u :
  mean g [-] mean (update g i u) = / 2 [*] (g i [-] u).
Proof. pointwise. unfold mean. rewrite (sum_update (fun _ (v : vec 2) => v k)). simpl INR. lra. Qed.

Lemma mean_alone u : mean (alone u) = / 2 [*] u.
Proof.
  pointwise. unfold mean, alone. rewrite (sum_update (fun _ (v : vec 2) => v k)). evaluate. lra.
Qed.

Lemma not_clipped (v : vec 2) : norm2 v <= 1 -> clip 1 v = v.
Proof. intros ?. unfold clip. destruct (Rle_dec _ _) as [|[]]; [|apply norm_le]; auto; lra. Qed.

Lemma clip_lipschitz (u v : vec 2) : norm (clip 1 u [-] clip 1 v) <= norm (u [-] v).
Proof.
  apply sqrt_le_1_alt.
  destruct (clip_projects 1 u) as [a b], (clip_projects 1 v) as [a' b']; try lra.
  generalize (b _ a') (b' _ a) (norm2_nonneg (u [-] v [-] (clip 1 u [-] clip 1 v))).
  generalize (clip 1 u) (clip 1 v). intros x y. expand. lra.
Qed.

Lemma outputs_close g h : norm (clipped g [-] clipped h) <= 2.
Proof.
  generalize (proj1 (clip_projects 1 (mean g) Rle_0_1)) (proj1 (clip_projects 1 (mean h) Rle_0_1)).
  fold (clipped g) (clipped h). rewrite !norm_le by lra.
  generalize (norm2_nonneg (clipped g [+] clipped h)).
  generalize (clipped g) (clipped h). intros a b. expand. lra.
Qed.

(* An affine rule that sends the input (0, 0) to 0 and (2, 0) to 1 would send (4, 0) to 2. *)
Lemma clipped_not_affine : ~ affine clipped.
Proof.
  intros (A & C & form).
  assert (line : forall t,
    clip 1 (/ 2 [*] << t, 0 >>) Fin.F1 = A Fin.F1 Fin.F1 Fin.F1 * t + C Fin.F1).
  { intros t. rewrite <- mean_alone. fold (clipped (alone << t, 0 >>)). rewrite form.
    cbn [sum]. unfold alone. rewrite update_same, update_other by discriminate. evaluate. ring. }
  generalize (line 0) (line 2). rewrite !not_clipped by (evaluate; lra). evaluate. intros at_0 at_2.
  generalize (line 4) (proj1 (clip_projects 1 (/ 2 [*] << 4, 0 >>) Rle_0_1)).
  generalize (clip 1 (/ 2 [*] << 4, 0 >>)). intros v at_4 short%norm_le; [|lra].
  pose proof (entry_le_norm2 v Fin.F1). assert (v Fin.F1 = 2) by lra. nra.
Qed.

(* At p = (2, 0) the mean is on the circle. From there b moves it inwards and up. And q moves
   it outwards and up, to a point that is clipped to one with rational coordinates. *)
Lemma clipped_meets_assumption : assumption_1 3 clipped.
Proof.
  exists (alone << 2, 0 >>), Fin.F1. split; [intros; apply alone_short; evaluate; lra|].
  cbv zeta. rewrite alone_first. unfold clipped. split.
  - exists 1. split; [lra|]. intros u eps _ ?. exists eps. split; [assumption|]. intros v ?.
    eapply Rle_lt_trans; [apply clip_lipschitz|]. rewrite !alone_update, !mean_alone.
    replace (_ [*] v [-] _) with (/ 2 [*] (v [-] u)) by (pointwise; ring).
    rewrite norm_scale, Rabs_pos_eq; lra.
  - intros r ?. set (s := Rmin (r / 40) (/ 20)).
    assert (0 < s <= / 20 /\ 20 * s < r) as [small fits]
      by (unfold s, Rmin; destruct (Rle_dec _ _); lra). clearbody s.
    assert (falls : forall k, 0 < s ^ S k <= s ^ k / 20)
      by (intros k; generalize (pow_lt s k ltac:(lra)); simpl; nra).
    generalize (falls 1%nat) (falls 2%nat) (falls 3%nat) (falls 4%nat) (falls 5%nat). clear falls.
    intros ? ? ? ? ?. set (q := << 2 * (1 + 4 * s) * (1 - s * s), 4 * (1 + 4 * s) * s >>).
    exists q, << 2 - 2 * s, 2 * s >>.
    do 2 (split; [apply Rle_lt_trans with (2 := fits), norm_le; unfold q; evaluate; lra|]).
    do 2 (split; [apply norm_le; unfold q; evaluate; lra|]). rewrite !alone_update, !mean_alone.
    replace (clip 1 (/ 2 [*] q)) with << (1 - s * s) / (1 + s * s), 2 * s / (1 + s * s) >>.
    + rewrite !not_clipped by (evaluate; lra). unfold q. evaluate. split; [|lra].
      apply (Rmult_lt_reg_r (1 + s * s)); [lra|]. field_simplify; lra.
    + unfold clip. replace (norm (/ 2 [*] q)) with ((1 + 4 * s) * (1 + s * s))
        by (symmetry; apply sqrt_lem_1; [apply norm2_nonneg|lra|unfold q; evaluate; field]).
      destruct (Rle_dec _ _); [lra|]. extensionality k. unfold q.
      each_index k; evaluate; field; lra.
Qed.

(* Both rules move by 2 when the first input goes from (2, 0) to (-2, 0), and by no more. *)
Lemma sensitivity_two (F : rule 2 2) :
  (forall u, norm2 u <= 4 -> F (alone u) = / 2 [*] u) ->
  (forall g i u, norm (g i [-] u) <= 4 -> norm (F g [-] F (update g i u)) <= 2) ->
  sensitivity 3 4 F 2.
Proof.
  intros follows slow. split; [intros s (g & i & u & _ & _ & ? & ->); auto|].
  intros bound above. apply above. exists (alone << 2, 0 >>), Fin.F1, << -2, 0 >>.
  rewrite alone_update, alone_first, !follows by (evaluate; lra).
  repeat split; [intros; apply alone_short|apply norm_le..|symmetry; apply sqrt_lem_1];
    evaluate; lra.
Qed.

Lemma mean_sensitivity : sensitivity 3 4 (mean : rule 2 2) 2.
Proof.
  apply sensitivity_two; intros; [apply mean_alone|].
  rewrite mean_update, norm_scale, Rabs_pos_eq; lra.
Qed.

Lemma clipped_sensitivity : sensitivity 3 4 clipped 2.
Proof.
  apply sensitivity_two; [|intros; apply outputs_close].
  intros u short. unfold clipped. rewrite mean_alone. apply not_clipped. revert short. expand. lra.
Qed.

Lemma equal_stability L gamma start T : 0 < L -> 0 < gamma <= 1 / L -> (0 < T)%nat ->
  let Stab := gamma * INR T * 2 in
  (~ affine clipped /\ assumption_1 3 clipped /\ positively_affine (mean : rule 2 2)) /\
  (sensitivity 3 4 clipped 2 /\ sensitivity 3 4 (mean : rule 2 2) 2) /\
  stability L 3 4 gamma start T clipped Stab /\
  stability L 3 4 gamma start T (mean : rule 2 2) Stab.
Proof.
  intros smoothness [positive short] steps.
  split; [|split; [split; [apply clipped_sensitivity|apply mean_sensitivity]|split]].
  - split; [apply clipped_not_affine|split; [apply clipped_meets_assumption|]].
    exists (fun _ => / 2), zero. split; intros; evaluate; lra.
  - split.
    + intros s (l & l' & _ & ->). apply bounded_runs; [lra|]. intros. apply outputs_close.
    + intros bound above. apply (drift_attained clipped L 3 4 gamma start);
        auto using clipped_sensitivity. intros l l' ?. apply above. now exists l, l'.
  - apply stability_without_expansion; auto using mean_sensitivity.
    apply limit_suffices; auto. exists (fun _ => / 2), zero.
    assert (gamma * L <= 1) by (generalize (Rinv_r L ltac:(lra)); nra).
    repeat split; intros; evaluate; lra.
Qed.
