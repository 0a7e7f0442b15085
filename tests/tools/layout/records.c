/* C types for test_layout_verb.py. It includes no header, so that -m32 needs no 32-bit libc. */
/* NOLINTBEGIN(clang-analyzer-optin.performance.Padding): the padding is what is tested */

struct particle {
    double x, y;
    int n;
};
typedef struct particle particle;

typedef struct {
    char tag;
    double value;
    short id;
} padded;

struct __attribute__((packed)) wire {
    char tag;
    double value;
    short id;
};

#pragma pack(push, 4)
struct pack4 {
    int id;
    double value;
    int flags;
};
#pragma pack(pop)

struct nested {
    char kind;
    struct particle parts[2];
    union {
        int whole;
        char bytes[6];
    };
    float matrix[2][3];
    enum { OFF, ON } state;
};

struct bits {
    unsigned low : 3, middle : 7;
    unsigned : 0;
    unsigned high : 30, spilled : 5;
    char after;
};

struct aligned {
    char first;
    _Alignas(32) int wide;
};

/* As a host-only file might define it, without the alignment that CUDA's has. */
typedef struct {
    float x, y, z, w;
} float4;

struct body {
    float mass;
    float4 position;
};

struct exotic {
    long double precise;
    const char *name;
    int (*callback)(int);
    _Complex double z;
    struct opaque *handle;
    int rest[];
};

typedef int number;

struct uses {
    particle particle;
    padded padded;
    struct wire wire;
    struct pack4 pack4;
    struct nested nested;
    struct bits bits;
    struct aligned aligned;
    struct body body;
    struct exotic *exotic;
    number number;
} uses;
/* NOLINTEND(clang-analyzer-optin.performance.Padding) */
