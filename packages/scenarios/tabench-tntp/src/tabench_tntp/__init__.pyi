from .catalogue import TntpSource as TntpSource
from .flows import read_flows as read_flows
from .network import NetworkFile as NetworkFile
from .network import read_network as read_network
from .network import with_coordinates as with_coordinates
from .trips import read_trips as read_trips
