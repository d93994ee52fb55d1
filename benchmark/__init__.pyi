from .analysis.comparison import compare as compare
from .analysis.export import attacked_graph as attacked_graph
from .analysis.leaderboard import leaderboard as leaderboard
from .analysis.leaderboard import overall as overall
from .analysis.loading import load as load
from .reports.page import report as report
