/* mltrace_events(), through the public interface. */
#include <mltrace.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

static const char trace[] =
	"{\"baseTimeNanoseconds\":1700000000000000000,\"distributedInfo\":{\"rank\":3},\"traceEvents\":["
	"{\"ph\":\"X\",\"cat\":\"cpu_op\",\"name\":\"op\",\"pid\":9,\"tid\":9,\"ts\":10,\"dur\":5},"
	"{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"k\",\"pid\":1,\"tid\":7,\"ts\":12.5,\"dur\":2,"
	"\"args\":{\"device\":1,\"stream\":7,\"note\":\"a\\nb\",\"grid\":[1,2]}},"
	"{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"later\",\"pid\":1,\"tid\":7,\"ts\":20,\"dur\":2}]}";

static bool check_and_stop(void *visits, struct mltrace_event *event)
{
	++*(int *)visits;
	CHECK_STRING(event->name, "k");
	CHECK_STRING(event->kind, "kernel");
	CHECK_STRING(event->thread, "7");
	CHECK_INT(event->rank, 3);
	CHECK_INT(event->start_ps, 2500000);
	CHECK_INT(event->duration_ps, 2000000);
	CHECK_INT(event->unix_ns, 1700000000000012500);
	CHECK_INT(event->device, 1);
	CHECK(event->correlation == MLTRACE_UNKNOWN);
	CHECK_STRING(mltrace_event_arg(event, "note"), "a\nb");
	CHECK_STRING(mltrace_event_arg(event, "grid"), "[1,2]");
	CHECK(!mltrace_event_arg(event, "none"));
	return false;
}

int main(void)
{
	int file = memfd_create("trace", 0);
	char path[32];
	const char *paths[] = { path };
	int visits = 0;
	struct mltrace_input_options input = { .size = sizeof(input),
					       .paths = paths,
					       .path_count = 1 };
	struct mltrace_selection kernels = { .size = sizeof(kernels), .kind = "kernel" };
	struct mltrace_events_options options = { sizeof(options), check_and_stop, &visits };
	struct mltrace *handle = mltrace_new();

	CHECK_INT(write(file, trace, sizeof(trace) - 1), sizeof(trace) - 1);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	CHECK(handle && !mltrace_open(handle, &input) && !mltrace_select(handle, &kernels));
	CHECK_INT(mltrace_events(handle, NULL), MLTRACE_INVALID);
	CHECK_INT(mltrace_events(handle, &options), MLTRACE_OK);
	CHECK_INT(visits, 1);
	mltrace_free(handle);
	close(file);
	return 0;
}
