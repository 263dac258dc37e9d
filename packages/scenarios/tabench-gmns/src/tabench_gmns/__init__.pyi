from .conversion import convert as convert
from .demand import read_demand as read_demand
from .demand import write_demand as write_demand
from .folder import read_scenario as read_scenario
from .writer import write_scenario as write_scenario
