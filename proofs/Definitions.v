(* Every notion that Theorems.v mentions. This file holds no proofs.

   Coq checks the proofs. It cannot check that these definitions mean what the paper means:
   that is left to you. Numbers of equations and definitions are those of paper A.

   How to read Coq:
     f x y           the function f applied to x and y
     fun x => e      the function that sends x to e
     A -> B          a function from A to B; between statements, A implies B
     /\  \/  ~  <->  and, or, not, if and only if
     R, nat, Prop    the reals, the natural numbers, and statements
     INR n           the natural number n, as a real
     (...)%nat       arithmetic on natural numbers, where subtraction stops at 0
     {d}             an argument that Coq infers, and that is left out at each use

   Every function in Coq is total: x / 0 is 0, and so is the root of a negative number.
   Each theorem has the hypotheses that keep it away from those cases. *)

From Coq Require Export Reals List.
From Coq Require Fin.
Open Scope R_scope.


(** * Vectors *)

(** A set of exactly n indices. Fin.F1 is the first, and Fin.FS i the one after i. *)
Notation index n := (Fin.t n).

(** ℝᵈ. The k-th coordinate of v is written v k. *)
Notation vec d := (index d -> R).

(** The sum of n reals. *)
Fixpoint sum {n} : (index n -> R) -> R :=
  match n with
  | O => fun _ => 0
  | S _ => fun x => x Fin.F1 + sum (fun i => x (Fin.FS i))
  end.

(** The zero vector, u + v, u − v and t v. Brackets mark the operations on vectors. *)
Definition zero {d} : vec d := fun _ => 0.
Definition add {d} (u v : vec d) : vec d := fun k => u k + v k.
Definition sub {d} (u v : vec d) : vec d := fun k => u k - v k.
Definition scale {d} (t : R) (v : vec d) : vec d := fun k => t * v k.
Infix "[+]" := add (at level 50, left associativity).
Infix "[-]" := sub (at level 50, left associativity).
Infix "[*]" := scale (at level 40, left associativity).

(** ⟨u, v⟩, the squared length ‖v‖², the length ‖v‖, and the ℓ₁ norm. *)
Definition dot {d} (u v : vec d) : R := sum (fun k => u k * v k).
Definition norm2 {d} (v : vec d) : R := dot v v.
Definition norm {d} (v : vec d) : R := sqrt (norm2 v).
Definition norm1 {d} (v : vec d) : R := sum (fun k => Rabs (v k)).

(** <<a, b, c>> is the family with the entries a, b and c. *)
Definition empty {A} : index 0 -> A := Fin.case0 _.
Definition prepend {n A} (a : A) (x : index n -> A) : index (S n) -> A :=
  fun i => Fin.caseS' i (fun _ => A) a x.
Notation "<< a , .. , z >>" := (prepend a .. (prepend z empty) ..).

(** The family x, with its entry i replaced by a. *)
Definition update {n A} (x : index n -> A) (i : index n) (a : A) : index n -> A :=
  fun j => if Fin.eq_dec j i then a else x j.

(** A square matrix, as a family of rows, and its product with a vector. *)
Definition matrix (d : nat) := index d -> vec d.
Definition times {d} (M : matrix d) (v : vec d) : vec d := fun j => dot (M j) v.

(** H is symmetric and positive semidefinite. *)
Definition symmetric_psd {d} (H : matrix d) : Prop :=
  (forall j k, H j k = H k j) /\ forall v, 0 <= dot v (times H v).


(** * Operators: maps from ℝᵈ to ℝᵈ *)

(** The monotonicity gap ⟨x − y, G(x) − G(y)⟩. *)
Definition gap {d} (G : vec d -> vec d) (x y : vec d) : R :=
  dot (x [-] y) (G x [-] G y).

(** Inequality (2): no gap is negative. *)
Definition monotone {d} (G : vec d -> vec d) : Prop :=
  forall x y, 0 <= gap G x y.

(** Every gap is at least m ‖x − y‖². The modulus m may be negative. *)
Definition has_modulus {d} (m : R) (G : vec d -> vec d) : Prop :=
  forall x y, m * norm2 (x [-] y) <= gap G x y.

(** Inequality (3), multiplied by L. The paper also calls this 1/L-co-coercive. *)
Definition cocoercive {d} (L : R) (G : vec d -> vec d) : Prop :=
  forall x y, norm2 (G x [-] G y) <= L * gap G x y.

(** G multiplies distances by at most L. *)
Definition lipschitz {d} (L : R) (G : vec d -> vec d) : Prop :=
  forall x y, norm (G x [-] G y) <= L * norm (x [-] y).

(** One step of size γ: x goes to x − γ G(x). *)
Definition step {d} (gamma : R) (G : vec d -> vec d) : vec d -> vec d :=
  fun x => x [-] gamma [*] G x.


(** * Losses (Definition 13, on the whole of ℝᵈ) *)

(** g is the gradient of f: at every x, f(x + h) = f(x) + ⟨g(x), h⟩ + o(‖h‖). *)
Definition is_gradient {d} (f : vec d -> R) (g : vec d -> vec d) : Prop :=
  forall x eps, 0 < eps ->
    exists radius, 0 < radius /\
      forall h, norm h < radius ->
        Rabs (f (x [+] h) - f x - dot (g x) h) <= eps * norm h.

(** A loss l is a differentiable function, value l, with its gradient, grad l. *)
Record loss (d : nat) := {
  value : vec d -> R;
  grad : vec d -> vec d;
  differentiable : is_gradient value grad
}.
Arguments value {d}.
Arguments grad {d}.

(** One loss for each of n inputs. *)
Notation losses n d := (index n -> loss d).

(** Chords lie above the graph. The theorem definition_13 shows that this is the paper's (22). *)
Definition convex {d} (l : loss d) : Prop :=
  forall x y t, 0 <= t <= 1 ->
    value l (x [+] t [*] (y [-] x)) <= (1 - t) * value l x + t * value l y.

(** Inequality (23). We also allow μ = 0, where it says that the loss is convex. *)
Definition strongly_convex {d} (mu : R) (l : loss d) : Prop :=
  forall x y,
    value l x + dot (grad l x) (y [-] x) + mu / 2 * norm2 (y [-] x) <= value l y.

(** For a function f that may have kinks: g(x) is a subgradient at every x, so f is convex. *)
Definition is_subgradient {d} (f : vec d -> R) (g : vec d -> vec d) : Prop :=
  forall x y, f x + dot (g x) (y [-] x) <= f y.

(** The gradient is L-Lipschitz. *)
Definition smooth {d} (L : R) (l : loss d) : Prop :=
  lipschitz L (grad l).

(** Each of the n losses is μ-strongly convex and L-smooth. *)
Definition in_class {n d} (mu L : R) (l : losses n d) : Prop :=
  forall i, strongly_convex mu (l i) /\ smooth L (l i).

(** The loss is a sum of functions of one coordinate each (Section 4). *)
Definition separable {d} (l : loss d) : Prop :=
  exists phi : index d -> R -> R,
    forall x, value l x = sum (fun k => phi k (x k)).

(** f(x) = ⟨x, H x⟩/2 + ⟨b, x⟩ for some matrix H and vector b. *)
Definition is_quadratic {d} (f : vec d -> R) : Prop :=
  exists (H : matrix d) (b : vec d),
    forall x, f x = dot x (times H x) / 2 + dot b x.

(** Least squares on one sample (x, y), as a function of the parameter w. *)
Definition least_squares {d} (x : vec d) (y : R) : vec d -> R :=
  fun w => (dot x w - y) ^ 2 / 2.


(** * Rules *)

(** A rule is any function from n vectors to one. It need not be continuous. *)
Definition rule (n d : nat) := (index n -> vec d) -> vec d.

(** The operator of update (1): apply the rule to the n gradients at x. *)
Definition operator {n d} (F : rule n d) (l : losses n d) : vec d -> vec d :=
  fun x => F (fun i => grad (l i) x).

(** F(g) = Σ αᵢ gᵢ + C, with fixed weights αᵢ ≥ 0 and a fixed vector C. *)
Definition positively_affine {n d} (F : rule n d) : Prop :=
  exists (alpha : index n -> R) (C : vec d),
    (forall i, 0 <= alpha i) /\
    forall g k, F g k = sum (fun i => alpha i * g i k) + C k.

(** F(g) = Σ Aᵢ gᵢ + C, with any fixed matrices Aᵢ. This is the widest meaning of "affine". *)
Definition affine {n d} (F : rule n d) : Prop :=
  exists (A : index n -> matrix d) (C : vec d),
    forall g k, F g k = sum (fun i => times (A i) (g i) k) + C k.

(** Inputs close to g give an output close to F(g). *)
Definition continuous {n d} (F : rule n d) : Prop :=
  forall g eps, 0 < eps ->
    exists radius, 0 < radius /\
      forall h, (forall i, norm (h i [-] g i) < radius) -> norm (F h [-] F g) < eps.

(** F(v, …, v) = v. *)
Definition idempotent {n d} (F : rule n d) : Prop :=
  forall v, F (fun _ => v) = v.

(** The order of the inputs does not matter. A one-to-one σ is a permutation. *)
Definition permutation_invariant {n d} (F : rule n d) : Prop :=
  forall sigma : index n -> index n,
    (forall i j, sigma i = sigma j -> i = j) ->
    forall g, F (fun i => g (sigma i)) = F g.

(** Adding a to every input adds a to the output. *)
Definition translation_equivariant {n d} (F : rule n d) : Prop :=
  forall g a, F (fun i => g i [+] a) = F g [+] a.

(** Whatever the other inputs are, input i can force any output. *)
Definition controls {n d} (F : rule n d) (i : index n) : Prop :=
  forall g target, exists u, F (update g i u) = target.

(** Corollary 12's "robust": a minority of the inputs cannot force an arbitrary output. We
    take a strict reading: whatever the other inputs are, some output is out of reach. *)
Definition resists_minorities {n d} (F : rule n d) : Prop :=
  forall g (minority : list (index n)),
    (2 * length minority < n)%nat ->
    exists target, forall h,
      (forall i, ~ In i minority -> h i = g i) -> F h <> target.

(** If all but at most f inputs equal a, the output is within A of a. One A must serve
    every a and all the outliers. This is our notion, and not that of Corollary 12. *)
Definition robust {n d} (f : nat) (F : rule n d) : Prop :=
  exists A, forall g a (outliers : list (index n)),
    (length outliers <= f)%nat ->
    (forall i, ~ In i outliers -> g i = a) ->
    norm (F g [-] a) <= A.

(** If no input moves by more than ρ, the output moves by at most κ ρ. *)
Definition max_lipschitz {n d} (kappa : R) (F : rule n d) : Prop :=
  forall g g' rho, 0 <= rho ->
    (forall i, norm (g i [-] g' i) <= rho) ->
    norm (F g [-] F g') <= kappa * rho.

(** κ is the least such constant. *)
Definition least_constant {n d} (kappa : R) (F : rule n d) : Prop :=
  max_lipschitz kappa F /\ forall other, max_lipschitz other F -> kappa <= other.


(** * The mean, clipping and the trimmed mean *)

(** The arithmetic mean. *)
Definition mean {n d} : rule n d :=
  fun g k => sum (fun i => g i k) / INR n.

(** v itself if ‖v‖ ≤ C, and otherwise v shortened to the length C. *)
Definition clip {d} (C : R) (v : vec d) : vec d :=
  if Rle_dec (norm v) C then v else (C / norm v) [*] v.

(** Per-sample clipping: clip each input, then average. *)
Definition clipped_mean {n d} (C : R) : rule n d :=
  fun g => mean (fun i => clip C (g i)).

(** n reals as a list. The list a :: rest starts with a, and nil is empty. *)
Fixpoint entries {n} : (index n -> R) -> list R :=
  match n with
  | O => fun _ => nil
  | S _ => fun x => x Fin.F1 :: entries (fun i => x (Fin.FS i))
  end.

(** Insertion sort. You need not read it: the theorem definition_10 shows that it sorts. *)
Fixpoint insert (a : R) (l : list R) : list R :=
  match l with
  | nil => a :: nil
  | b :: rest => Rmin a b :: insert (Rmax a b) rest
  end.
Definition sort : list R -> list R := fold_right insert nil.

(** The sum of a list. *)
Definition total : list R -> R := fold_right Rplus 0.

(** Definition 10: sort, skip f values, and average the next n − 2f. It needs 2f < n. *)
Definition TM {n} (f : nat) (x : vec n) : R :=
  total (firstn (n - 2 * f) (skipn f (sort (entries x)))) / INR (n - 2 * f).

(** The trimmed mean of each coordinate. With n = 3 and f = 1 it is the median. *)
Definition CWTM {n d} (f : nat) : rule n d :=
  fun g k => TM f (fun i => g i k).


(** * Equilibria (Section 3.1) *)

(** Condition (14): some input can be moved by a vector w ≠ 0, so that the change in the
    output is no non-negative multiple of w. *)
Definition not_positively_affine_at {n d} (F : rule n d) (g : index n -> vec d) : Prop :=
  exists i w, w <> zero /\
    ~ exists t, 0 <= t /\ F (update g i (g i [+] w)) [-] F g = t [*] w.

(** Theorem 4's conclusion, when tip = 0. Every start e + αc with α > tip is taken further
    from e by a step of any size, for all unit vectors c near some axis. Such c form a
    non-empty open subset of the sphere, and every non-empty open subset holds one like it. *)
Definition repels_cone {d} (tip : R) (G : vec d -> vec d) (e : vec d) : Prop :=
  exists axis width, norm axis = 1 /\ 0 < width /\
    forall c alpha gamma,
      norm c = 1 -> norm (c [-] axis) < width -> tip < alpha -> 0 < gamma ->
      let x := e [+] alpha [*] c in
      norm (x [-] e) < norm (step gamma G x [-] e).


(** * Stability (Section 3.2)

    Coq's library gives is_lub P s: the set P has the finite supremum s. *)

(** Definition 5: S is the largest change in the output when one input moves by at most ρ,
    and no input is longer than C. *)
Definition sensitivity {n d} (C rho : R) (F : rule n d) (S : R) : Prop :=
  is_lub (fun change => exists g i u,
    (forall j, norm (g j) <= C) /\ norm u <= C /\ norm (g i [-] u) <= rho /\
    change = norm (F g [-] F (update g i u))) S.

(** Theorem 6's losses: convex and L-smooth, with no gradient longer than C. *)
Definition admissible {n d} (L C : R) (l : losses n d) : Prop :=
  forall i, convex (l i) /\ smooth L (l i) /\ forall x, norm (grad (l i) x) <= C.

(** Two such families that differ in one loss, whose gradient changes by at most ρ. *)
Definition neighbours {n d} (L C rho : R) (l l' : losses n d) : Prop :=
  admissible L C l /\ admissible L C l' /\
  exists i, (forall j, j <> i -> l' j = l j) /\
    forall x, norm (grad (l i) x [-] grad (l' i) x) <= rho.

(** The point reached from start by T steps of size γ. Here S t is t + 1. *)
Fixpoint run {d} (gamma : R) (G : vec d -> vec d) (start : vec d) (T : nat) : vec d :=
  match T with
  | O => start
  | S t => step gamma G (run gamma G start t)
  end.

(** The sum in 𝓘: at each t < T, how much a step with G alone would add to the distance
    between the runs of G and G'. The paper leaves out the term t = 0, which is zero. *)
Fixpoint expansion {d} (gamma : R) (G G' : vec d -> vec d) (start : vec d) (T : nat) : R :=
  match T with
  | O => 0
  | S t =>
      let x := run gamma G start t in
      let x' := run gamma G' start t in
      expansion gamma G G' start t
      + (norm (step gamma G x [-] step gamma G x') - norm (x [-] x'))
  end.

(** Theorem 6's 𝓘: the supremum of that sum over all neighbours. *)
Definition expansivity {n d} L C rho gamma start T (F : rule n d) (I : R) : Prop :=
  is_lub (fun total => exists l l', neighbours L C rho l l' /\
    total = expansion gamma (operator F l) (operator F l') start T) I.

(** Stab, of (15): the supremum over all neighbours of the distance after T steps. As in the
    proof of Theorem 6, the neighbours range over all admissible losses. *)
Definition stability {n d} L C rho gamma start T (F : rule n d) (Stab : R) : Prop :=
  is_lub (fun distance => exists l l', neighbours L C rho l l' /\
    distance = norm (run gamma (operator F l) start T [-] run gamma (operator F l') start T))
    Stab.

(** Assumption 1. Fix all inputs but the i-th, and call the output φ. It is continuous near
    p. As close to p as we like there are q and b such that δ = φ(b) − φ(p) separates p − q
    from φ(p) − φ(q), with the signs of (41). No input is longer than C. *)
Definition assumption_1 {n d} (C : R) (F : rule n d) : Prop :=
  exists g i, (forall j, norm (g j) <= C) /\
    let p := g i in
    let phi u := F (update g i u) in
    (exists near, 0 < near /\
       forall u eps, norm (u [-] p) < near -> 0 < eps ->
         exists radius, 0 < radius /\
           forall v, norm (v [-] u) < radius -> norm (phi v [-] phi u) < eps) /\
    forall r, 0 < r -> exists q b,
      norm (q [-] p) < r /\ norm (b [-] p) < r /\ norm q <= C /\ norm b <= C /\
      let delta := phi b [-] phi p in
      dot (phi p [-] phi q) delta < 0 < dot (p [-] q) delta.


(** * Real powers, and SGD (Appendix G) *)

(** power x p is xᵖ for every x > 0. Nothing is asked at x ≤ 0. We avoid the library's own
    power, which rests on a fourth axiom and has 0ᵖ = 1. *)
Definition is_power (power : R -> R -> R) : Prop :=
  forall s p, power (exp s) p = exp (p * s).

(** The expectation of X(J), when J holds n independent uniform draws from m indices. *)
Fixpoint over_draws {n m} : ((index n -> index m) -> R) -> R :=
  match n with
  | O => fun X => X empty
  | S _ => fun X => sum (fun j => over_draws (fun rest => X (prepend j rest))) / INR m
  end.

(** The expectation of X(θ, θ') after the steps 1 to T of SGD on two data sets, with the same
    start and the same draws. Worker i has the loss l i j on its j-th sample. At step t each
    worker draws one sample, and the rule's output is taken with the step size gamma t. *)
Fixpoint after_sgd {n m d} (F : rule n d) (gamma : nat -> R) (l l' : index n -> losses m d)
    (start : vec d) (T : nat) (X : vec d -> vec d -> R) : R :=
  match T with
  | O => X start start
  | S t => after_sgd F gamma l l' start t (fun x x' => over_draws (fun J =>
      X (step (gamma T) (operator F (fun i => l i (J i))) x)
        (step (gamma T) (operator F (fun i => l' i (J i))) x')))
  end.
