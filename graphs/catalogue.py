"""The named datasets, for listing and checking without loading any."""

DATASETS: dict[str, str] = {
    "demo": "generated, needs no download: 600 nodes, 4 classes",
    "cora": "citations, as in Planetoid: 2,708 nodes, 7 classes",
    "citeseer": "citations, as in Planetoid: 3,327 nodes, 6 classes",
    "pubmed": "citations, as in Planetoid: 19,717 nodes, 3 classes, real-valued features",
    "corafull": "citations, the whole of Cora: 19,793 nodes, 70 classes",
    "dblp": "citations: 17,716 nodes, 4 classes",
    "amazon_photo": "products bought together: 7,650 nodes, 8 classes",
    "amazon_computers": "products bought together: 13,752 nodes, 10 classes",
    "coauthor_cs": "co-authors in computer science: 18,333 nodes, 15 classes",
    "coauthor_physics": "co-authors in physics: 34,493 nodes, 5 classes",
    "cora_lcc": "largest component of Nettack's Cora: 2,485 nodes, 7 classes",
    "citeseer_lcc": "largest component of Nettack's Citeseer: 2,110 nodes, 6 classes",
    "polblogs": "largest component of Nettack's political blogs: 1,222 nodes, 2 classes, no features",
}
