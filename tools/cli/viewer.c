#include "cli/viewer.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/interrupt.h"

struct viewer {
	struct cli *cli;
	bool once;
	bool announced;
};

static void announce(const struct viewer *viewer, const struct mltrace_serve_status *status)
{
	struct cli *cli = viewer->cli;
	char host[HOST_NAME_MAX + 1] = "HOST";

	cli_show_warnings(cli);
	gethostname(host, sizeof(host) - 1);
	cli_say(cli,
		"if the browser is on another machine, run there: ssh -N -L %u:127.0.0.1:%u %s",
		status->forwarded_port, status->port, host);
	if (status->forwarded_port != status->port)
		cli_say(cli, "and open %s", status->forwarded_link);
	cli_say(cli, "serving until %sCtrl-C", viewer->once ? "the trace is loaded, or " : "");
	if (printf("Open URL in browser: %s\n", status->link) < 0 || fflush(stdout))
		cli_exit(cli, CLI_EXIT_FAILED, "cannot write the link to standard output");
}

static bool watch(void *context, const struct mltrace_serve_status *status)
{
	struct viewer *viewer = context;

	if (!viewer->announced) {
		viewer->announced = true;
		interrupt_catch();
		announce(viewer, status);
	}
	return interrupt_came() || (viewer->once && status->loaded);
}

int viewer_serve(struct cli *cli, struct mltrace_serve_options options, bool once)
{
	struct viewer viewer = { .cli = cli, .once = once };

	options.any_port = !options.port;
	options.watch = watch;
	options.watch_context = &viewer;
	return mltrace_serve(cli->handle, &options);
}
