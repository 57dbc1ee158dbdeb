#include "analysis/kernel_class.h"

#include "analysis/kernel_words.h"
#include "base/array.h"

enum part {
	FUNCTION = 1,
	NAMESPACES = 2,
	ARGUMENTS = 4
};

/* The phrases are those of words_have(). */
struct rule {
	const char *class;
	unsigned parts;
	const char *phrases;
};

#define COMM_LIBRARIES                                                                             \
	"nccl* rccl* hccl* hcom oneccl* ccl xccl* cncl* bkcl* msccl* nvshmem* rocshmem* deepep "   \
	"dpskep hybridep quickreduce symmetricmemory"

static const char comm_functions[] = COMM_LIBRARIES
	" allreduce* allgather* reducescatter* alltoall* all2all* sendrecv crossdevicereduce "
	"collectivepermute collectivebroadcast asynccollective multigpubarrier multimem "
	"userbuffers kuserbuffers moea2a moedistribute epdispatch epcombine "
	/* Single ops of XLA, of JAX and of MindSpore. */
	"^send$ ^recv$ ^receive$ ^psum$ ^psumscatter$ ^psuminvariant$ ^pmax$ ^pmin$ ^ppermute$ "
	"^pbroadcast$ ^neighborexchange*";

/* What prepares or follows an exchange, on one device. */
static const char local_helpers[] =
	"dispatchlayout onerank* copyin copyout preparedispatch preparecombine sanitize initarray "
	"initialize checkfornan warpallreduce blockallreduce";

/* The first that matches wins: operations, then their libraries, then everyday words. */
static const struct rule rules[] = {
	{ "copy", FUNCTION,
	  "memset* memcpy* memorycopy fillbuffer reshapeandcache concatandcache storekvcache "
	  "copyblocks swapblocks copypage copyin copyout catarray nchwtonhwc nhwctonchw transdata" },
	{ "elementwise", FUNCTION, "rotary rope sagequant" },
	{ "attention", FUNCTION | NAMESPACES,
	  "*attention* *attn* fmha* mha mla sdpa flash flashfwd flashbwd sagefwd pagedkv* "
	  "batchprefill batchdecode singleprefill singledecode mergestates reducesegments dotdoo "
	  "convertdq ^bwdkernelfuse ^bwdkerneldk ^bwdkerneldq ^bwdpreprocess" },
	{ "fft", FUNCTION | NAMESPACES, "*fft*" },
	{ "conv", FUNCTION | NAMESPACES,
	  "conv convnd convol* deconv* depthwise* *fprop dgrad wgrad *winograd* im2col col2im "
	  "im2d2col im3d2col col2im2d col2im3d vol2col col2vol implicitgemm ^igemm *scudnn hcudnn "
	  "caskcudnn flipfilter" },
	{ "reduce", FUNCTION, "finalizematmul moesum biasaddgrad biasgrad" },
	{ "gemm", FUNCTION,
	  "*gemm* *gemv* matmul* matmult mulmat cijk nvjet mm bmm addmm baddbmm gmm tgmm dot "
	  "dotgeneral splitkreduce wvsplitk wvspltk marlin machete einsum ^fc ^linear fusedmoe "
	  "fmoe" },
	{ "softmax", FUNCTION, "softmax* logsoftmax* crossentropy" },
	{ "reduce", FUNCTION, "vectornorm lpnorm nllloss* nllcriterion" },
	{ "norm", FUNCTION,
	  "norm layernorm* rmsnorm* batchnorm* groupnorm* instancenorm* bnfw bnbw bntraining bninfer "
	  "lnfwd lnbwd gammabeta rowwisemoments fusedparams internalgradients" },
	/* These kernels also update their table, by the optimizer that they name. */
	{ "index", FUNCTION, "embedding* splitebbwd pooledembs" },
	{ "optimizer", FUNCTION,
	  "multitensorapply adam adamw sgd lamb lars adagrad adadelta rmsprop applymomentum "
	  "applykerasmomentum applygradient*" },
	{ "pool", FUNCTION, "*pool *pooling" },
	{ "sort", FUNCTION, "*sort sorted searchsorted topk mbtopk bitonic* blockmerge" },
	{ "random", FUNCTION | NAMESPACES,
	  "random* rand randn randperm rng philox* dropout distribution *curand* rocrand threefry "
	  "bernoulli multinomial sampling" },

	/* Libraries whose kernels are one template, or have names of no meaning. */
	{ "attention", ARGUMENTS, "fmha* flashattn* flashfwd flashbwd attentionkernel" },
	{ "conv", ARGUMENTS, "implicitgemm *fprop dgrad wgrad convolution convfwd convbwd" },
	{ "copy", FUNCTION, "transpose" },
	{ "gemm", NAMESPACES, "gemm gemv* cublas* rocblas* hipblas* marlin" },
	{ "gemm", ARGUMENTS, "gemm gemv sgemm dgemm hgemm cgemm zgemm igemm cublas*" },
	{ "norm", ARGUMENTS, "layernorm* rmsnorm* batchnorm* groupnorm* instancenorm*" },
	{ "sort", NAMESPACES | ARGUMENTS, "radixsort mergesort mbtopk sbtopk" },
	{ "index", FUNCTION, "indexelementwise" },
	{ "copy", ARGUMENTS, "copykernel copydevicetodevice" },
	{ "reduce", ARGUMENTS, "tensorreductionop" },
	/* PyTorch's wrapper for arange() and its like, and the map of AMD's library. */
	{ "elementwise", FUNCTION, "elementwisekernelwithindex ^transformkernel" },

	{ "index", FUNCTION,
	  "index* indices gather* scatter* dynamicslice dynamicupdateslice getrows setrows take put "
	  "permute bucketize offsetsrange upsample* gridsampler* routing bitmatrix moealign todense "
	  "onehot nonzero unique partialsegment* partialspersegment computegradweight" },
	{ "index", NAMESPACES, "routing" },
	{ "copy", FUNCTION,
	  "copy cat concat* stridedslice slice split pad padding tile flip roll reverse" },
	{ "reduce", FUNCTION,
	  "reduce* reduction scan cumsum cumprod argmax argmin sum mean prod amax amin maxdim mindim "
	  "welford* innerpersistent outerpersistent" },
	{ "reduce", NAMESPACES, "cub rocprim finalize" },
	{ "elementwise", FUNCTION,
	  "elementwise pointwise eltwise eigenmeta unary binary ternary bcast broadcast* ^loop "
	  "^wrapped subtensorop optensor scale scal axpy* cast convert bitcast *quant *quantize* "
	  "qparam tofloat fill full zeros* ones* iota arange assign act activation *relu *gelu elu "
	  "silu swiglu geglu swish sigmoid logistic softplus tanh threshold add adds addn addcmul "
	  "addcdiv sub subtract mul muls multiply div divide realdiv neg negate abs sign exp "
	  "exponential log pow power sqrt rsqrt square reciprocal sin cos sine cosine erf ceil floor "
	  "round clip clamp maximum minimum where select compare equal notequal greater less eq ne "
	  "lt le gt ge logical bitwise xor shiftleft shiftright lerp" },
	{ "elementwise", ARGUMENTS, "elementwise* pointwise*" },
};

/* Inductor lists all the ops that a kernel came from, even those that run in other kernels. */
static bool is_inductor(const struct words *function)
{
	return words_have(function, "^tritonpoi ^tritonred ^tritonper ^tritontem ^tritonfor "
				    "^tritonspl ^tritonmix ^tritonunk ^tritonfused ^cppfused");
}

static const char *inductor_class(const struct words *function)
{
	if (words_have(function, "^tritontem")) {
		if (words_have(function, "flexattention flexdecoding"))
			return "attention";
		return words_have(function, "convolution") && !words_have(function, "mm addmm bmm")
			       ? "conv"
			       : "gemm";
	}
	if (words_have(function, "^tritonfor"))
		return "optimizer";
	if (words_have(function, "^tritonpoi ^tritonunk ^tritonfused ^cppfused")) {
		bool only_moves =
			words_are_all(function, "triton poi cpp fused to copy clone unsafe view "
						"reshape slice split cat stack transpose permute t "
						"squeeze unsqueeze expand");

		return only_moves && !words_have(function, "fused$") ? "copy" : "elementwise";
	}
	if (words_have(function, "softmax"))
		return "softmax";
	if (words_have(function, "layernorm rmsnorm batchnorm groupnorm") ||
	    (words_have(function, "mean") && words_have(function, "rsqrt")))
		return "norm";
	return "reduce";
}

static bool communicates(const struct kernel_words *words)
{
	const struct words *function = &words->function;

	/* A compiler names its fusions after the ops around them. */
	if (is_inductor(function) || words_have(function, "fusion$") ||
	    words_have(function, local_helpers))
		return false;
	return words_have(function, comm_functions) ||
	       words_have(&words->namespaces, COMM_LIBRARIES);
}

static bool follows(const struct kernel_words *words, const struct rule *rule)
{
	return ((rule->parts & FUNCTION) && words_have(&words->function, rule->phrases)) ||
	       ((rule->parts & NAMESPACES) && words_have(&words->namespaces, rule->phrases)) ||
	       ((rule->parts & ARGUMENTS) && words_have(&words->arguments, rule->phrases));
}

bool kernel_communicates(struct text name)
{
	struct kernel_words words;

	kernel_words_split(&words, name);
	return communicates(&words);
}

const char *kernel_class(struct text name)
{
	struct kernel_words words;

	kernel_words_split(&words, name);
	if (communicates(&words))
		return "comm";
	if (is_inductor(&words.function))
		return inductor_class(&words.function);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (follows(&words, &rules[i]))
			return rules[i].class;
	return "other";
}

/* A category is an opcode or a kind of fusion. The first that it begins with wins. */
static const struct {
	struct text start;
	const char *class;
} categories[] = {
	{ TEXT_INIT("loop fusion"), "elementwise" },
	{ TEXT_INIT("non-fusion elementwise"), "elementwise" },
	{ TEXT_INIT("broadcast"), "elementwise" },
	{ TEXT_INIT("convert"), "elementwise" },
	{ TEXT_INIT("iota"), "elementwise" },
	/* A TPU runs every matrix product as a convolution, and only these have a window. */
	{ TEXT_INIT("convolution base-dilated"), "conv" },
	{ TEXT_INIT("convolution window-dilated"), "conv" },
	{ TEXT_INIT("convolution"), "gemm" },
	{ TEXT_INIT("output fusion"), "gemm" },
	{ TEXT_INIT("dot"), "gemm" },
	{ TEXT_INIT("ragged-dot"), "gemm" },
	{ TEXT_INIT("all-reduce"), "comm" },
	{ TEXT_INIT("all-gather"), "comm" },
	{ TEXT_INIT("all-to-all"), "comm" },
	{ TEXT_INIT("ragged-all-to-all"), "comm" },
	{ TEXT_INIT("reduce-scatter"), "comm" },
	{ TEXT_INIT("collective-"), "comm" },
	{ TEXT_INIT("cross-replica-sum"), "comm" },
	{ TEXT_INIT("send"), "comm" },
	{ TEXT_INIT("recv"), "comm" },
	{ TEXT_INIT("host send"), "copy" },
	{ TEXT_INIT("host recv"), "copy" },
	{ TEXT_INIT("infeed"), "copy" },
	{ TEXT_INIT("outfeed"), "copy" },
	{ TEXT_INIT("data formatting"), "copy" },
	{ TEXT_INIT("copy"), "copy" },
	{ TEXT_INIT("concatenate"), "copy" },
	{ TEXT_INIT("slice"), "copy" },
	{ TEXT_INIT("pad"), "copy" },
	{ TEXT_INIT("reverse"), "copy" },
	{ TEXT_INIT("dynamic-slice"), "index" },
	{ TEXT_INIT("dynamic-update-slice"), "index" },
	{ TEXT_INIT("gather"), "index" },
	{ TEXT_INIT("scatter"), "index" },
	{ TEXT_INIT("select-and-scatter"), "pool" },
	{ TEXT_INIT("reduce-precision"), "elementwise" },
	{ TEXT_INIT("reduce"), "reduce" },
	{ TEXT_INIT("input fusion"), "reduce" },
	{ TEXT_INIT("batch-norm"), "norm" },
	{ TEXT_INIT("sort"), "sort" },
	{ TEXT_INIT("rng"), "random" },
	{ TEXT_INIT("fft"), "fft" },
};

const char *kernel_class_of_category(struct text hlo_category)
{
	for (size_t i = 0; i < COUNT_OF(categories); i++) {
		struct text start = categories[i].start;

		if (hlo_category.size >= start.size &&
		    !memcmp(hlo_category.data, start.data, start.size))
			return categories[i].class;
	}
	return NULL;
}
