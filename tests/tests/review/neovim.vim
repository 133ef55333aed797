" Attaches `pilotlight lsp` to the buffer, and defines commands that write what Neovim sees to `answers`.
call writefile([], 'answers')
call luaeval('vim.lsp.buf_attach_client(0, vim.lsp.start_client(_A))', {'cmd': ['pilotlight', 'lsp']})
lua vim.wait(30000, function() return #vim.lsp.buf_get_clients() > 0 end)

function! s:answer(value) abort
  call writefile([json_encode(a:value)], 'answers', 'a')
endfunction

function! s:request(method, parameters) abort
  let a:parameters.textDocument = {'uri': v:lua.vim.uri_from_bufnr(0)}
  let l:call = 'vim.lsp.buf_request_sync(0, _A[1], _A[2], 30000)[1].result'
  return luaeval(l:call, ['textDocument/' .. a:method, a:parameters])
endfunction

" The findings once there are this many, each with the text that it underlines.
function! s:show(count) abort
  call luaeval('vim.wait(30000, function() return #vim.diagnostic.get() == _A end)', a:count)
  let l:shown = []
  for l:found in luaeval('vim.diagnostic.get()')
    let l:line = get(getbufline(l:found.bufnr, l:found.lnum + 1), 0, '')
    let l:name = fnamemodify(bufname(l:found.bufnr), ':t')
    call add(l:shown, join([l:name, l:found.lnum + 1, l:found.code, l:line[l:found.col : l:found.end_col - 1]]))
  endfor
  call s:answer(sort(l:shown))
endfunction

" Applies the first quick fix on this line, and gives the line.
function! s:fix(line) abort
  let l:start = {'line': a:line - 1, 'character': 0}
  let l:actions = s:request('codeAction', {'range': {'start': l:start, 'end': l:start}, 'context': {'diagnostics': []}})
  call luaeval('vim.lsp.util.apply_workspace_edit(_A, "utf-16")', l:actions[0].edit)
  call s:answer(getline(a:line))
endfunction

function! s:ask(method, line, character) abort
  call s:answer(s:request(a:method, {'position': {'line': a:line - 1, 'character': str2nr(a:character)}}))
endfunction

command! -nargs=1 Show call s:show(<args>)
command! -nargs=1 Fix call s:fix(<args>)
command! -nargs=+ Ask call s:ask(<f-args>)
