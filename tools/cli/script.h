/* How `python -m jax.collect_profile` spells its flags and its targets. */
#ifndef CLI_SCRIPT_H
#define CLI_SCRIPT_H

#include "cli/words.h"

/* Adds the command line to `line`, with --log_dir as --log-dir and --tpu_x 1 as --set=tpu_x=1. */
void script_respell(struct words *line, int argc, char **argv);

/* Adds an address for each of `operands`: itself, or if it is a bare port, that on all `hosts`. */
void script_add_targets(struct words *targets, const char *operands, const char *hosts);

#endif
