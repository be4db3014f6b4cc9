from fastsda._cli import main

raise SystemExit(main())
