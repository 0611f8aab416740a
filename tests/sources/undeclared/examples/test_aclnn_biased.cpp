// opsim reads the shapes of this call, and never compiles it.
int main()
{
    int64_t width = 6;
    std::vector<int64_t> xShape = {3, width};
    std::vector<int64_t> biasShape = {width};
    CreateAclTensor(xData, xShape, &xAddress, aclDataType::ACL_FLOAT, &x);
    CreateAclTensor(biasData, biasShape, &biasAddress, aclDataType::ACL_FLOAT, &bias);
    CreateAclTensor(outData, xShape, &outAddress, aclDataType::ACL_FLOAT, &out);
    double scale = 0.75;
    aclnnBiasedGetWorkspaceSize(x, bias, scale, out, &workspaceSize, &executor);
}
