/* Ctrl-C as a request to finish up, for tools that wait. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

/* From now on the first SIGINT or SIGTERM is only noted. A later one ends the tool as usual. */
void interrupt_catch(void);
bool interrupt_came(void);
/* Puts back what interrupt_catch() replaced. */
void interrupt_release(void);

#endif
