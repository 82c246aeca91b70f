from dominoes_agents.search.presets import Champion as Champion
