from viswords.cli.main import main

main()
