from gramlet.cli.main import main

main()
