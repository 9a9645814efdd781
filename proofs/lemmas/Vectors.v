(* Finite sums, the inner product, and two tactics for vector algebra. *)
From Coq Require Export Lra Lia PeanoNat Znat FunctionalExtensionality.
From Companion Require Export Definitions.

(** * Finite index sets *)

Lemma update_same {n A} (x : index n -> A) i a : update x i a i = a.
Proof. unfold update. destruct (Fin.eq_dec i i); congruence. Qed.

Lemma update_other {n A} (x : index n -> A) i j a : j <> i -> update x i a j = x j.
Proof. unfold update. destruct (Fin.eq_dec j i); congruence. Qed.

Lemma update_self {n A} (x : index n -> A) i : update x i (x i) = x.
Proof. extensionality j. unfold update. destruct (Fin.eq_dec j i); congruence. Qed.

Lemma all_or_some {n} (P Q : index n -> Prop) :
  (forall i, P i \/ Q i) -> (forall i, P i) \/ exists i, Q i.
Proof.
  induction n as [|n IH]; intros either.
  - left. intros i. inversion i.
  - destruct (either Fin.F1) as [first|]; [|eauto].
    destruct (IH _ _ (fun i => either (Fin.FS i))) as [rest|[i ?]]; [|eauto].
    left. intros i. now apply (Fin.caseS' i).
Qed.

Lemma all_indices n : exists l : list (index n), length l = n /\ forall i, In i l.
Proof.
  induction n as [|n (l & size & complete)].
  - exists nil. split; [reflexivity|]. intros i. inversion i.
  - exists (Fin.F1 :: map Fin.FS l). split; [simpl; now rewrite map_length, size|].
    intros i. apply (Fin.caseS' i); simpl; auto using in_map.
Qed.

Lemma three_groups n a b c : (n <= a + b + c)%nat ->
  exists A B C : list (index n),
    (length A <= a /\ length B <= b /\ length C <= c)%nat /\
    forall i, In i A \/ In i B \/ In i C.
Proof.
  intros room. destruct (all_indices n) as (l & size & complete).
  exists (firstn a l), (firstn b (skipn a l)), (skipn b (skipn a l)). split.
  - rewrite !firstn_length, !skipn_length. lia.
  - intros i. rewrite <- !in_app_iff, !firstn_skipn. apply complete.
Qed.

(* Walk from x to y, replacing one entry at a time. *)
Lemma one_at_a_time {n A} (P : (index n -> A) -> Prop) x y :
  P x -> (forall z i, P z -> P (update z i (y i))) -> P y.
Proof.
  intros start move.
  assert (walk : forall l, exists z, P z /\ forall i, In i l -> z i = y i).
  { induction l as [|j l (z & Pz & agree)]; [now exists x|].
    exists (update z j (y j)). split; [auto|].
    intros i member. unfold update. destruct (Fin.eq_dec i j); [congruence|].
    destruct member; [congruence|auto]. }
  destruct (all_indices n) as (l & _ & complete), (walk l) as (z & Pz & agree).
  replace y with z; [assumption|]. extensionality i. auto.
Qed.

Lemma another_index {d} (k : index d) : (1 < d)%nat -> exists k', k' <> k.
Proof.
  destruct d as [|[|d]]; try lia. intros _. apply (Fin.caseS' k).
  - now exists (Fin.FS Fin.F1).
  - now exists Fin.F1.
Qed.

Lemma largest_entry {n} (x : vec n) : (0 < n)%nat -> exists i, forall j, x j <= x i.
Proof.
  destruct n as [|n]; [lia|]. intros _. induction n as [|n IH].
  - exists Fin.F1. intros j. apply (Fin.caseS' j); [lra|]. intros p. inversion p.
  - destruct (IH (fun i => x (Fin.FS i))) as [i best].
    destruct (Rle_dec (x Fin.F1) (x (Fin.FS i))); [exists (Fin.FS i)|exists Fin.F1];
      intros j; apply (Fin.caseS' j); try lra; intros p; specialize (best p); lra.
Qed.

(** * Sums *)

Lemma sum_ext {n} (x y : vec n) : (forall i, x i = y i) -> sum x = sum y.
Proof. intros same. f_equal. now extensionality i. Qed.

Lemma sum_add {n} (x y : vec n) : sum (fun i => x i + y i) = sum x + sum y.
Proof. induction n; simpl; [|rewrite IHn]; lra. Qed.

Lemma sum_sub {n} (x y : vec n) : sum (fun i => x i - y i) = sum x - sum y.
Proof. induction n; simpl; [|rewrite IHn]; lra. Qed.

Lemma sum_scale {n} t (x : vec n) : sum (fun i => t * x i) = t * sum x.
Proof. induction n; simpl; [|rewrite IHn]; lra. Qed.

Lemma sum_const n t : sum (fun _ : index n => t) = INR n * t.
Proof. induction n; [simpl|rewrite S_INR; simpl; rewrite IHn]; lra. Qed.

Lemma sum_le {n} (x y : vec n) : (forall i, x i <= y i) -> sum x <= sum y.
Proof. induction n; intros below; simpl; [lra|]. apply Rplus_le_compat; auto. Qed.

Lemma sum_nonneg {n} (x : vec n) : (forall i, 0 <= x i) -> 0 <= sum x.
Proof. intros H. apply (sum_le (fun _ => 0)) in H. rewrite sum_const in H. lra. Qed.

Lemma sum_swap {n d} (x : index n -> vec d) :
  sum (fun i => sum (fun k => x i k)) = sum (fun k => sum (fun i => x i k)).
Proof.
  induction n; simpl; [rewrite sum_const; lra|]. now rewrite sum_add, IHn.
Qed.

Lemma sum_single {n} (x : vec n) i : (forall j, j <> i -> x j = 0) -> sum x = x i.
Proof.
  induction i as [n|n i IH]; intros others; simpl.
  - rewrite (sum_ext _ (fun _ => 0)), sum_const; [lra|]. intros j. now apply others.
  - rewrite (others Fin.F1), IH; [lra| |discriminate].
    intros j differ. apply others. intros same. now apply Fin.FS_inj in same.
Qed.

Lemma sum_update {n A} (c : index n -> A -> R) x i a :
  sum (fun j => c j (update x i a j)) = sum (fun j => c j (x j)) + c i a - c i (x i).
Proof.
  enough (E : sum (fun j => c j (update x i a j) - c j (x j)) = c i a - c i (x i))
    by (rewrite sum_sub in E; lra).
  rewrite (sum_single _ i), update_same; [reflexivity|].
  intros j differ. rewrite update_other by assumption. lra.
Qed.

Lemma term_le_sum {n} (x : vec n) i : (forall j, 0 <= x j) -> x i <= sum x.
Proof.
  intros nonneg. pose proof (sum_update (fun _ a => a) x i 0) as E. cbv beta in E.
  enough (0 <= sum (fun j => update x i 0 j)) by (change (sum x) with (sum (fun j => x j)); lra).
  apply sum_nonneg. intros j. unfold update. destruct (Fin.eq_dec j i); [lra|auto].
Qed.

Lemma sum_le_length {n} (support : list (index n)) : forall x : vec n,
  (forall i, x i <= 1) -> (forall i, ~ In i support -> x i <= 0) -> sum x <= INR (length support).
Proof.
  induction support as [|j rest IH]; intros x at_most_1 outside.
  - simpl. rewrite <- (Rmult_0_r (INR n)), <- sum_const. apply sum_le. auto.
  - cbn [length]. rewrite S_INR. pose proof (sum_update (fun _ a => a) x j 0) as E. cbv beta in E.
    change (sum x) with (sum (fun i => x i)).
    enough (sum (fun i => update x j 0 i) <= INR (length rest)) by (specialize (at_most_1 j); lra).
    apply IH; intros i; unfold update; destruct (Fin.eq_dec i j); intros; auto; try lra.
    apply outside. intros [?|?]; congruence.
Qed.

(** * The inner product *)

Section Dot.
  Context {d : nat}.
  Implicit Types u v w : vec d.

  Lemma dot_comm u v : dot u v = dot v u.
  Proof. apply sum_ext. intros. ring. Qed.
  Lemma dot_add_l u v w : dot (u [+] v) w = dot u w + dot v w.
  Proof. unfold dot, add. rewrite <- sum_add. apply sum_ext. intros. ring. Qed.
  Lemma dot_sub_l u v w : dot (u [-] v) w = dot u w - dot v w.
  Proof. unfold dot, sub. rewrite <- sum_sub. apply sum_ext. intros. ring. Qed.
  Lemma dot_scale_l t u v : dot (t [*] u) v = t * dot u v.
  Proof. unfold dot, scale. rewrite <- sum_scale. apply sum_ext. intros. ring. Qed.
  Lemma dot_zero_l v : dot zero v = 0.
  Proof. unfold dot, zero. rewrite sum_scale. ring. Qed.
  Lemma dot_add_r u v w : dot w (u [+] v) = dot w u + dot w v.
  Proof. rewrite !(dot_comm w). apply dot_add_l. Qed.
  Lemma dot_sub_r u v w : dot w (u [-] v) = dot w u - dot w v.
  Proof. rewrite !(dot_comm w). apply dot_sub_l. Qed.
  Lemma dot_scale_r t u v : dot v (t [*] u) = t * dot v u.
  Proof. rewrite !(dot_comm v). apply dot_scale_l. Qed.
  Lemma dot_zero_r v : dot v zero = 0.
  Proof. rewrite dot_comm. apply dot_zero_l. Qed.
End Dot.

(* Expands inner products in the goal, and gives <u,v> and <v,u> one spelling.
   Move the hypotheses that matter into the goal first, with [revert] or [generalize]. *)
Ltac expand :=
  unfold norm2;
  repeat match goal with
  | |- context [dot (?u [+] ?v) ?w] => rewrite (dot_add_l u v w)
  | |- context [dot (?u [-] ?v) ?w] => rewrite (dot_sub_l u v w)
  | |- context [dot (?t [*] ?u) ?w] => rewrite (dot_scale_l t u w)
  | |- context [dot zero ?w] => rewrite (dot_zero_l w)
  | |- context [dot ?w (?u [+] ?v)] => rewrite (dot_add_r u v w)
  | |- context [dot ?w (?u [-] ?v)] => rewrite (dot_sub_r u v w)
  | |- context [dot ?w (?t [*] ?u)] => rewrite (dot_scale_r t u w)
  | |- context [dot ?w zero] => rewrite (dot_zero_r w)
  end;
  repeat match goal with
  | |- context [dot ?u ?v] =>
      tryif constr_eq u v then fail else
      match goal with |- context [dot v u] => rewrite (dot_comm v u) end
  end.

(* Reduces an equation between vectors to one between reals. *)
Ltac pointwise := let k := fresh "k" in extensionality k; unfold add, sub, scale, zero.

Section Norm.
  Context {d : nat}.
  Implicit Types u v : vec d.

  Lemma norm2_nonneg v : 0 <= norm2 v.
  Proof. apply sum_nonneg. intros. nra. Qed.

  Lemma entry_le_norm2 v k : v k * v k <= norm2 v.
  Proof. apply (term_le_sum (fun k => v k * v k)). intros. nra. Qed.

  Lemma norm2_zero v : norm2 v <= 0 -> v = zero.
  Proof. intros small. pointwise. pose proof (entry_le_norm2 v k). nra. Qed.

  Lemma norm2_sub_zero u v : norm2 (u [-] v) <= 0 -> u = v.
  Proof.
    intros E%norm2_zero. extensionality k. apply (f_equal (fun w => w k)) in E.
    unfold sub, zero in E. lra.
  Qed.

  Lemma norm_nonneg v : 0 <= norm v.
  Proof. apply sqrt_pos. Qed.

  Lemma norm_squared v : norm v * norm v = norm2 v.
  Proof. apply sqrt_sqrt, norm2_nonneg. Qed.

  Lemma norm_le v t : 0 <= t -> (norm v <= t <-> norm2 v <= t * t).
  Proof. rewrite <- norm_squared. pose proof (norm_nonneg v). split; nra. Qed.

  Lemma norm_scale t v : norm (t [*] v) = Rabs t * norm v.
  Proof.
    unfold norm. rewrite <- sqrt_Rsqr_abs, <- sqrt_mult by auto using Rle_0_sqr, norm2_nonneg.
    f_equal. unfold Rsqr. expand. ring.
  Qed.

  Lemma cauchy_schwarz_squared u v : dot u v * dot u v <= norm2 u * norm2 v.
  Proof.
    destruct (Rle_lt_dec (norm2 v) 0) as [->%norm2_zero|positive]; [expand; lra|].
    apply (Rmult_le_reg_l (norm2 v)); [assumption|].
    generalize (norm2_nonneg (norm2 v [*] u [-] dot u v [*] v)). expand. lra.
  Qed.

  Lemma cauchy_schwarz u v : - (norm u * norm v) <= dot u v <= norm u * norm v.
  Proof.
    generalize (cauchy_schwarz_squared u v). rewrite <- !norm_squared.
    pose proof (Rmult_le_pos _ _ (norm_nonneg u) (norm_nonneg v)).
    replace (norm u * norm u * (norm v * norm v)) with (norm u * norm v * (norm u * norm v))
      by ring.
    generalize dependent (norm u * norm v). split; nra.
  Qed.

  Lemma triangle u v : norm (u [+] v) <= norm u + norm v.
  Proof.
    apply norm_le; [generalize (norm_nonneg u) (norm_nonneg v); lra|].
    generalize (cauchy_schwarz u v) (norm_squared u) (norm_squared v). expand. lra.
  Qed.

  Lemma norm_flip u v : norm (u [-] v) = norm (v [-] u).
  Proof. unfold norm. f_equal. expand. ring. Qed.

  Lemma norm_same v : norm (v [-] v) = 0.
  Proof. apply Rle_antisym; [|apply norm_nonneg]. apply norm_le; expand; lra. Qed.

  Lemma triangle_via u v w : norm (u [-] w) <= norm (u [-] v) + norm (v [-] w).
  Proof. replace (u [-] w) with (u [-] v [+] (v [-] w)) by (pointwise; ring). apply triangle. Qed.

  Lemma dot_single u v k : (forall j, j <> k -> u j = 0) -> dot u v = u k * v k.
  Proof.
    intros others. apply (sum_single (fun j => u j * v j)).
    intros j differ. rewrite others by assumption. ring.
  Qed.

  Definition basis k : vec d := update zero k 1.

  Lemma dot_basis v k : dot v (basis k) = v k.
  Proof.
    unfold basis. rewrite dot_comm, (dot_single _ _ k), update_same; [ring|].
    intros j differ. now rewrite update_other.
  Qed.

  Lemma norm_basis k : norm (basis k) = 1.
  Proof.
    unfold norm, norm2. rewrite dot_basis. unfold basis. rewrite update_same. apply sqrt_1.
  Qed.

  Lemma orthonormal_pair : (1 < d)%nat -> exists u v, dot u u = 1 /\ dot v v = 1 /\ dot u v = 0.
  Proof.
    intros plane. set (k := Fin.of_nat_lt plane). destruct (another_index k plane) as [k' differ].
    exists (basis k), (basis k'). rewrite !dot_basis. unfold basis.
    now rewrite !update_same, update_other.
  Qed.
End Norm.

Lemma le_by_epsilon a b : (forall eps, 0 < eps -> a <= b + eps) -> a <= b.
Proof. intros H. destruct (Rle_lt_dec a b); [assumption|]. specialize (H ((a - b) / 2)). lra. Qed.

Lemma many_steps a b : 0 < a -> exists k, b < INR k * a.
Proof.
  intros positive. exists (Z.abs_nat (up (b / a))).
  rewrite INR_IZR_INZ, Zabs2Nat.id_abs, abs_IZR.
  assert (b = b / a * a) by (field; lra).
  generalize (proj1 (archimed (b / a))) (Rle_abs (IZR (up (b / a)))). nra.
Qed.
