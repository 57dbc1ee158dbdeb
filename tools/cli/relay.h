/* Signals, for a tool that runs a program and must outlive it. */
#ifndef CLI_RELAY_H
#define CLI_RELAY_H

/* From now on, signals that ask the tool to end are noted for the program instead. */
void relay_catch(void);
/* A signal that is due to be passed on, or 0. `unused` suits a callback. */
int relay_take(void *unused);
/* Puts back what relay_catch() replaced. */
void relay_release(void);

#endif
