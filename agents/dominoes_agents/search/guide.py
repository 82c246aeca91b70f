from dominoes_agents.agent import act_checked
from dominoes_agents.search.player_model import PlayerModel

Imagination, moves_of = PlayerModel, act_checked
