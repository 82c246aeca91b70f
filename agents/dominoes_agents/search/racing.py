from dominoes_agents.search.presets import Champion

RacingChampion = Champion
