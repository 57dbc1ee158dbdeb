/*
 * Signals, for a tool that runs a program and must outlive it. The program shares our process
 * group, and so our terminal. It gets each signal once: one that reaches it directly is dropped
 * here, and one that was sent to us alone is passed on.
 */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include "cli/cli.h"

/* First of all: notes which signals we were started with ignored or blocked. */
void signals_remember(void);
/* From now on, signals are the program's. `command` is the end of `argv`. It exits on failure. */
void signals_catch(struct cli *cli, char **argv, const char *const *command);
/* The two callbacks of struct mltrace_compile_record_options. */
void signals_prepare_child(void *unused);
void signals_follow(void *unused, int pid);
/* Signals are ours again. Those that came since the program ended are dropped. */
void signals_release(void);

#endif
