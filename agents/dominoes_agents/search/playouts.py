from dominoes_agents.search.presets import SearchAgent as SearchAgent
