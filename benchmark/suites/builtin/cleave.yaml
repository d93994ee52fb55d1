# CLEAVE's 27 settings, against all its baselines
task: retrieval
datasets:
  - cora
  - citeseer
  - pubmed
  - corafull
  - dblp
  - {name: amazon_photo, query: blend}
  - {name: amazon_computers, query: blend}
  - coauthor_cs
  - coauthor_physics
victims: [grace, gca, epagcl]
attackers:
  - {name: cleave, fill: [false, true]} # as its README describes it, and as its code behaves
  - random
  - degree
  - pagerank
  - infmax
  - viking
  - rlp
  - {name: infattack, labels: [known, predicted]}
  - graphmi
  - graphzoom
  - {name: agpoa, drift: [query, self]}
  - {name: nettack, drift: [query, self]}
  - {name: nag_r, drift: [query, self]}
  - oracle
  - whitebox
budgets: [1, 2, 3, 4, 5]
seeds: [0, 1, 2]
