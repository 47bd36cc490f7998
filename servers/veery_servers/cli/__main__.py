from veery_servers.cli import main

main()
