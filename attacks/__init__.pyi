from .contract.attack import Attack as Attack
from .contract.attack import EdgeRanking as EdgeRanking
from .contract.attack import Search as Search
from .contract.testing import check_attack as check_attack
from .contract.view import Problem as Problem
from .contract.view import Scene as Scene
from .contract.view import View as View
