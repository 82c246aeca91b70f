from dominoes_agents.cli import main

main()
