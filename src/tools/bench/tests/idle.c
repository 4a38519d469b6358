/* A libcusparse whose SpMV reports success and does nothing. */
#define IDLE(name)                                                                                 \
    int cusparse##name(void) { return 0; }

IDLE(Create)
IDLE(Destroy)
IDLE(GetProperty)
IDLE(CreateCsr)
IDLE(DestroySpMat)
IDLE(CreateDnVec)
IDLE(DestroyDnVec)
IDLE(SpMV_bufferSize)
IDLE(SpMV)
