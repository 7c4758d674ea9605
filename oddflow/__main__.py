from oddflow.cli import main

raise SystemExit(main())
