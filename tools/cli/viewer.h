/* Serving a trace to the Perfetto UI, and telling the user how to get there. */
#ifndef CLI_VIEWER_H
#define CLI_VIEWER_H

#include "cli/cli.h"

#define VIEWER_DEFAULT_PORT 9001

/*
 * Serves until Ctrl-C or, with `once`, until the UI has loaded. Here a port of 0 is any free one.
 * Returns the result for cli_finish().
 */
int viewer_serve(struct cli *cli, struct mltrace_serve_options options, bool once);

#endif
