# Scout beside DFDA, PR-BCD and the white-box reference.
task: classification
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims: [gcn]
attackers: [dfda, {name: scout, queries: [30, 300]}, prbcd, whitebox]
budgets: [1, 2, 3, 5, 8]
seeds: [0, 1, 2]
---
# At 100 queries each: under poisoning, then against other victims.
task: classification
scenario: poisoning
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims: [gcn]
attackers: [{name: dfda, iterations: 33}, scout]
budgets: [3]
seeds: [0, 1, 2]
---
task: classification
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims: [gcn_jaccard, gat]
attackers: [{name: dfda, iterations: 33}, scout]
budgets: [3]
seeds: [0, 1, 2]
