format: jb-book
root: book/index
parts:
  - caption: With a paper open
    chapters:
      - file: book/map
  - caption: Paper A
    chapters:
      - file: book/paper-a/1-aggregation-rules
      - file: book/paper-a/1-remark-34
      - file: book/paper-a/2-impossibility
      - file: book/paper-a/3-1-last-iterate
      - file: book/paper-a/3-2-stability
      - file: book/paper-a/4-separable
      - file: book/paper-a/5-robust-rules
      - file: book/paper-a/5-well-known-optimisers
      - file: book/paper-a/6-proposals
  - caption: Paper A's appendices
    chapters:
      - file: book/paper-a/appendix-a-b-regularity
      - file: book/paper-a/appendix-e-algebraic
      - file: book/paper-a/appendix-f-trimmed-mean
      - file: book/paper-a/appendix-g-poisoning
  - caption: Paper B
    chapters:
      - file: book/paper-b/2-perturbation
      - file: book/paper-b/2-wasserstein-measured
      - file: book/paper-b/3-1-quadratic
      - file: book/paper-b/3-2-strongly-convex
      - file: book/paper-b/3-3-noisy
      - file: book/paper-b/4-1-noiseless
      - file: book/paper-b/4-2-convex
      - file: book/paper-b/appendix-b-e-harris
  - caption: Your own rule and data
    chapters:
      - file: book/your-own/1-audit
      - file: book/your-own/2-real-data
      - file: book/your-own/3-stability
  - caption: Beyond the papers
    chapters:
      - file: book/beyond/1-divergence
      - file: book/beyond/2-saddles
      - file: book/beyond/3-cycles
      - file: book/beyond/4-threshold
      - file: book/beyond/5-robustness
      - file: book/beyond/6-penalty
      - file: book/beyond/7-bridge
  - caption: For referees
    chapters:
      - file: book/errata
      - file: book/ledger
      - file: book/proofs
  - caption: Look up
    chapters:
      - file: book/notation
      - file: book/reference
      - file: book/bibliography
