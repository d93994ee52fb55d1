# Sever beside CLEAVE, on all test targets.
task: retrieval
datasets: [cora, citeseer, {name: amazon_photo, query: blend}, dblp, coauthor_cs]
victims: [grace, gca, epagcl]
attackers: [sever, {name: cleave, fill: [false, true]}]
budgets: [5]
seeds: [0, 1, 2]
