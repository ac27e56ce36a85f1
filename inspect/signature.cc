#include "inspect/signature.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "inspect/text.h"

namespace warptape {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Each of our types, then the C++ types that it stands for.
constexpr std::array<std::string_view, 17> kTypeNames{
    "f32,float,float1,float2,float3,float4",
    "f64,double,double1,double2,double3,double4,double4_16a,double4_32a",
    "f16,__half,__half2,_Float16,c10::Half,cutlass::half_t,Eigen::half",
    "bf16,__nv_bfloat16,__nv_bfloat162,c10::BFloat16,cutlass::bfloat16_t,Eigen::bfloat16",
    "f8e4m3,__nv_fp8_e4m3,c10::Float8_e4m3fn,cutlass::float_e4m3_t",
    "f8e5m2,__nv_fp8_e5m2,c10::Float8_e5m2,cutlass::float_e5m2_t",
    "bool,bool",
    "i8,signed char,char2,char3,char4",
    "u8,unsigned char,uchar2,uchar3,uchar4",
    "i16,short,short2,short3,short4",
    "u16,unsigned short,ushort2,ushort3,ushort4",
    "i32,int,int2,int3,int4",
    "u32,unsigned int,uint2,uint3,uint4,dim3",
    "i64,long,long long,long2,longlong2",
    "u64,unsigned long,unsigned long long,ulong2,ulonglong2",
    "c64,complex<float>",
    "c128,complex<double>"};

// Inline namespaces and prefixes whose tails hold a version, an architecture or a hash.
constexpr std::array<std::string_view, 6> kUnstablePrefixes{
    "_GLOBAL__N_", "_INTERNAL_", "CUB_", "THRUST_", "_V_", "__nv_static_"};

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// `text` with everything inside brackets blanked, so that a search sees only the top level.
std::string TopLevel(std::string_view text) {
  std::string outer(text);
  int depth = 0;
  for (char& c : outer) {
    if (c == ')' || c == '>' || c == '}' || c == ']') depth = std::max(depth - 1, 0);
    const bool opens = c == '(' || c == '<' || c == '{' || c == '[';
    if (depth > 0) c = '#';
    if (opens) ++depth;
  }
  return outer;
}

std::string_view WithoutQualifiers(std::string_view type) {
  for (std::size_t before = 0; before != type.size(); type = Trim(type)) {
    before = type.size();
    for (const std::string_view qualifier : {" const", " volatile", " restrict", " __restrict"}) {
      if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
    }
  }
  return type;
}

void Declare(Parameter& parameter, std::string_view declared) {
  parameter.declared = declared;
  std::string_view type = WithoutQualifiers(declared);
  parameter.is_pointer = (type.ends_with('*') || type.ends_with('&')) && parameter.size == 8;
  if (parameter.is_pointer) {
    type.remove_suffix(1);
    parameter.is_const = type.ends_with(" const");
  }
  // `char*` is how programs pass memory of any type, so it is left without one.
  parameter.type = type == "char" && !parameter.is_pointer ? ElementType(Scalar::kI8)
                                                           : TypeNamed(WithoutQualifiers(type));
  if (!parameter.is_pointer && parameter.type && parameter.size % parameter.type->size != 0) {
    parameter.type.reset();
  }
}

}  // namespace

std::optional<ElementType> TypeNamed(std::string_view name) {
  if (name.ends_with('*')) return ElementType(Scalar::kPointer);
  if (const std::size_t at = TopLevel(name).rfind("::complex<"); at != kNone) {
    name.remove_prefix(at + 2);
  }
  for (const std::string_view row : kTypeNames) {
    const std::vector<std::string_view> names = Split(row, ',');
    if (std::find(names.begin() + 1, names.end(), name) != names.end()) {
      return ElementType::Parse(names.front());
    }
  }
  return {};
}

std::string StableName(std::string_view name) {
  std::string stable;
  for (std::size_t end = 0; (end = name.find("::")) != kNone; name.remove_prefix(end + 2)) {
    std::size_t start = end;
    while (start > 0 && IsWordCharacter(name[start - 1])) --start;
    const bool unstable = std::ranges::any_of(kUnstablePrefixes, [&](std::string_view prefix) {
      return name[start] == prefix.front() && name.substr(start).starts_with(prefix);
    });
    stable += name.substr(0, unstable ? start : end + 2);
  }
  stable += name;
  return stable;
}

Signature::Signature(schema::Kernel::Reader kernel)
    : name(AsText(kernel.hasName() ? kernel.getName() : kernel.getMangledName())) {
  for (const schema::Range::Reader range : kernel.getParameters()) {
    parameters.push_back({.offset = range.getOffset(), .size = range.getSize()});
  }
  const std::string outer = TopLevel(name);
  const std::size_t open = outer.ends_with(')') ? outer.rfind('(') : kNone;
  std::string_view head = std::string_view(outer).substr(0, open);
  if (head.ends_with('>')) head = head.substr(0, head.rfind('<'));
  short_name = head.substr(head.find_last_of(": ") + 1);
  if (open == kNone) return;

  const std::string_view list = std::string_view(name).substr(open + 1, name.size() - open - 2);
  const std::string flat = TopLevel(list);
  const std::vector<std::string_view> parts = Split(flat, ',');
  if (parts.size() != parameters.size()) return;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Declare(parameters[i], list.substr(parts[i].data() - flat.data(), parts[i].size()));
  }
}

}  // namespace warptape
