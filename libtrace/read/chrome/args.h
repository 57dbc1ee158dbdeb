/* The arguments and other members of a Chrome event, for struct format. */
#ifndef READ_CHROME_ARGS_H
#define READ_CHROME_ARGS_H

#include "trace/event.h"

int chrome_each_arg(const struct event *event, arg_visitor *visit, void *context);
int chrome_each_extra(const struct event *event, arg_visitor *visit, void *context);

#endif
