! The launches of t/442-binding-gpu.c, in Fortran.
subroutine launch_dialect(data) bind(c)
    use, intrinsic :: iso_c_binding
    use valkern
    implicit none
    integer(c_long_long), value :: data
    type(valkern_cache) :: cache
    type(valkern_kernel) :: scale
    integer :: status

    status = valkern_open(cache)
    if (status == VALKERN_OK) status = valkern_kernel_from_file(cache, 'kernels/scale.cu', 'scale', scale)
    if (status == VALKERN_OK) status = valkern_launch(scale, c_null_ptr, 64, 2.5d0, data, 64)
    if (status /= VALKERN_OK) error stop valkern_error()
    call valkern_close(cache)
end subroutine

subroutine launch_unmodified(out) bind(c)
    use, intrinsic :: iso_c_binding
    use valkern
    implicit none
    type, bind(c) :: box
        integer(c_signed_char) :: tag
        real(c_double) :: width
        integer(c_int) :: count
    end type
    integer(c_long_long), value :: out
    type(valkern_cache) :: cache
    type(valkern_kernel) :: own
    integer :: status

    status = valkern_open(cache)
    if (status == VALKERN_OK) status = valkern_kernel_create(cache, 'own_shared<{p*q}>', own, &
                                                             path='kernels/kinds.h', sizes=['p', 'q'])
    if (status == VALKERN_OK) status = valkern_launch(own, c_null_ptr, out, box(1, 2, 100), &
                                                      config=valkern_config([4, 3], [1], [32], 400))
    if (status /= VALKERN_OK) error stop valkern_error()
    call valkern_close(cache)
end subroutine

subroutine launch_graph(stream, in, out) bind(c)
    use, intrinsic :: iso_c_binding
    use valkern
    implicit none
    interface
        subroutine begin_capture(stream) bind(c)
            import
            type(c_ptr), value :: stream
        end subroutine
        subroutine end_capture(stream, graph, exec) bind(c)
            import
            type(c_ptr), value :: stream
            type(c_ptr), intent(out) :: graph, exec
        end subroutine
        subroutine run_graph(stream, exec) bind(c)
            import
            type(c_ptr), value :: stream, exec
        end subroutine
    end interface
    type(c_ptr), value :: stream
    integer(c_long_long), value :: in, out
    character(*), parameter :: path = 'kernels/weighted.cu'
    integer(c_int) :: weights(2, 4)
    type(valkern_cache) :: cache
    type(valkern_kernel) :: kernels(2)
    type(valkern_counters) :: counters
    type(c_ptr) :: graph, exec
    integer :: pending

    weights = reshape([1, 0, 2, 0, 3, 0, 4, 0], [2, 4])
    call must(valkern_open(cache, ['capture=generic']))
    call must(valkern_kernel_create_many(cache, [valkern_spec('weigh', path), valkern_spec('clear', path)], kernels))
    call must(valkern_kernel_set_global(kernels(1), 'weights', weights(1, :), 16_c_size_t, stream))
    call begin_capture(stream)
    call must(valkern_launch(kernels(1), stream, 6, in, out))
    call end_capture(stream, graph, exec)
    call run_graph(stream, exec)
    call must(valkern_wait(cache, -1))
    call must(valkern_graph_update(cache, graph, exec, pending))
    call must(valkern_kernel_counters(kernels(1), counters))
    if (pending == 0 .and. counters%loads == 2) call run_graph(stream, exec)
    call must(valkern_kernel_release(kernels(1)))
    call valkern_close(cache)
contains
    subroutine must(status)
        integer, intent(in) :: status
        if (status /= VALKERN_OK) error stop valkern_error()
    end subroutine
end subroutine
