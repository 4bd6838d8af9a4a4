from visdis.cli import main

raise SystemExit(main())
