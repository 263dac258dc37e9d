from .analysis import Analysis as Analysis
from .analysis import SelectedFlows as SelectedFlows
from .routes import MAX_ROUTE_LINKS as MAX_ROUTE_LINKS
from .routes import Routes as Routes
from .routes import route_flows as route_flows
