from .problem import TransitProblem as TransitProblem
from .scenario import Segments as Segments
from .scenario import TransitScenario as TransitScenario
from .scenario import Trips as Trips
from .scenario import Walks as Walks
from .volumes import StrategyVolumes as StrategyVolumes
