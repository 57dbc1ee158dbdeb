/* The classes that XLA's categories imply. */
#include "analysis/kernel_class.h"
#include "check.h"

int main(void)
{
	CHECK_STRING(kernel_class_of_category(TEXT("convolution fusion")), "gemm");
	CHECK_STRING(kernel_class_of_category(TEXT("convolution base-dilated")), "conv");
	CHECK_STRING(kernel_class_of_category(TEXT("loop fusion")), "elementwise");
	CHECK_STRING(kernel_class_of_category(TEXT("data formatting")), "copy");
	CHECK_STRING(kernel_class_of_category(TEXT("host send-done")), "copy");
	CHECK_STRING(kernel_class_of_category(TEXT("reduce-window")), "reduce");
	CHECK_STRING(kernel_class_of_category(TEXT("reduce-scatter")), "comm");
	CHECK_STRING(kernel_class_of_category(TEXT("all-reduce-scatter fusion")), "comm");
	CHECK_STRING(kernel_class_of_category(TEXT("collective-permute-done")), "comm");
	CHECK(!kernel_class_of_category(TEXT("custom-call")));
	CHECK(!kernel_class_of_category(TEXT("async-done")));
	CHECK(!kernel_class_of_category((struct text){ 0 }));
	return 0;
}
