/* Running the user's program, and watching it through /proc. */
#ifndef CAPTURE_PROGRAM_H
#define CAPTURE_PROGRAM_H

#include <mltrace/compiles.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Starts the command with our streams, and with our environment but for one "NAME=value". Our other
 * children may read its memory. The result is its pid, or -1.
 */
pid_t program_start(const struct mltrace_compile_record_options *options, const char *setting,
		    struct error *error);

/* Whether a process is `ancestor` or descends from it. */
bool program_descends(pid_t pid, pid_t ancestor);

/* Whether it has mapped a file with this in its path. */
bool program_has_loaded(pid_t pid, const char *library);

#endif
