from rayflow.cli.main import main

main()
