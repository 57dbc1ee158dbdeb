/*
 * Signals, for a tool that runs a program and must outlive it. The program shares our process
 * group, and so our terminal. It gets each signal once: one that reaches it directly is dropped
 * here, and one that was sent to us alone is passed on.
 */
#ifndef CLI_RELAY_H
#define CLI_RELAY_H

#include "cli/cli.h"

/* First of all: notes which signals we were started with ignored or blocked. */
void relay_remember(void);
/* From now on, signals are the program's. `command` is the end of `argv`. It exits on failure. */
void relay_catch(struct cli *cli, char **argv, const char *const *command);
/* The two callbacks of struct mltrace_compile_record_options. */
void relay_prepare_child(void *unused);
void relay_follow(void *unused, int pid);
/* Signals are ours again. Those that came since the program ended are dropped. */
void relay_release(void);

#endif
