#include "ogg_pages.h"

#include <ogg/ogg.h>

#include "program.h"

enum { PIECE = 65536 };

sf_count_t end_of_ogg_stream(const file_view *view)
{
    ogg_sync_state sync;
    ogg_page page;
    sf_count_t fed = 0, end = 0;
    ogg_sync_init(&sync);
    do {
        int status;
        while ((status = ogg_sync_pageout(&sync, &page)) == 0) {
            const sf_count_t length =
                file_view_peek(view, fed, ogg_sync_buffer(&sync, PIECE), PIECE);
            if (length == 0)
                fail("%s is cut: its Ogg stream has no last page", view->path);
            ogg_sync_wrote(&sync, length);
            fed += length;
        }
        if (status < 0)
            fail("%s is damaged after byte %lld", view->path, (long long)end);
        if (end > 0 && ogg_page_bos(&page))
            fail("%s holds several Ogg streams, and all but one would be left unread", view->path);
        end += page.header_len + page.body_len;
    } while (!ogg_page_eos(&page));
    ogg_sync_clear(&sync);
    return end;
}
