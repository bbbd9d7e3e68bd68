from matchyard_cli.main import main

main()
